services:
  llm-7b-qwen3-8b:
    image: 'lmsysorg/sglang:v1-rocm@sha256:0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f'
    entrypoint:
      - python3
    command:
      - -m
      - sglang.launch_server
      - --model-path
      - org/m
      - --host
      - '127.0.0.1'
      - --port
      - '30000'
    environment:
      HIP_VISIBLE_DEVICES: '1'
    cap_add:
      - SYS_PTRACE
    devices:
      - /dev/kfd
      - /dev/dri
    group_add:
      - video
    network_mode: host
    privileged: true
    security_opt:
      - 'seccomp=unconfined'

# note: not translated from run_args: --mount=type=tmpfs,dst=/t --oom-score-adj=5
services:
  llm-7b-qwen3-8b:
    image: 'vllm/vllm-openai:v1@sha256:0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f'
    command:
      - org/m
      - --host
      - '0.0.0.0'
      - -tp
      - '2'
      - --port
      - '8000'
    environment:
      STORE: 'redis://u:${PW:?}@db'
    ports:
      - '9000:8000'
      - '9090:9090'
    volumes:
      - '/srv/tuning/a $$b:/a:ro,z'
      - 'hf_cache:/cache'
      - type: bind
        source: /x
        target: /x
        read_only: true
    ulimits:
      memlock:
        soft: -1
        hard: -1
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              device_ids:
                - '0'
                - '1'
              capabilities: [gpu]
    container_name: llm
    ipc: host
    mem_limit: '1.5G'
    restart: always
    shm_size: '16g'
    user: '1000:44'
volumes:
  hf_cache:
    name: hf_cache

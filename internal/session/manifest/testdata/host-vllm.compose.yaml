# note: the launch was measured outside a container, and this is only the engine's usual image: pin the version that was measured with --image
# note: PATH is left out, because it describes the host
# note: what came before vllm on the host is left out
services:
  llm-7b-qwen3-8b:
    image: 'vllm/vllm-openai:latest'
    command:
      - /data/qwen
      - -tp
      - '2'
      - --host
      - '0.0.0.0'
      - --port
      - '9000'
      - --api-key
      - '${KEY:?}'
      - --chat-template
      - /data/t.jinja
      - --seed
      - '007'
      - --stop
      - '$$(HOME) $${HOME} $$$$'
      - -cc
      - '{"mode": 3}'
    environment:
      HF_TOKEN: '${HF_TOKEN:?}'
      'NO': 'no'
    ports:
      - '127.0.0.1:9000:9000'
    volumes:
      - '/data/qwen:/data/qwen:ro'
      - '/data/t.jinja:/data/t.jinja:ro'
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              device_ids:
                - '2'
                - '3'
              capabilities: [gpu]
    ipc: host

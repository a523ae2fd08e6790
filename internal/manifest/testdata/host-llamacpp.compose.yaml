# note: the launch was measured outside a container, and this is only the engine's usual image: pin the version that was measured with --image
services:
  llm-7b-qwen3-8b:
    image: 'ghcr.io/ggml-org/llama.cpp:server'
    command:
      - -m
      - /data/m.gguf
      - -fa
      - 'on'
      - --host
      - '0.0.0.0'
      - --port
      - '8080'
    ports:
      - '8080:8080'
    volumes:
      - '/data:/data:ro'

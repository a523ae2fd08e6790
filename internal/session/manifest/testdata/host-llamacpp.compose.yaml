# note: the launch was measured outside a container, and not in this image
services:
  llm-7b-qwen3-8b:
    image: 'registry.example/ggml-org/llama.cpp:server'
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
      - '127.0.0.1:8080:8080'
    volumes:
      - '/data/m.gguf:/data/m.gguf:ro'

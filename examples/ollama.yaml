# Tune Ollama, which takes variables and no flags. Get the model first:  ollama pull llama3.2
# Gainsay starts a server of its own on a free port, so stop one that holds the GPU.
budget: 2h
server:
  command: ollama serve
  model: llama3.2
workload:
  input_tokens: 512
  output_tokens: natural   # Ollama cannot be made to go past the end of a reply
  max_output_tokens: 128
  concurrency: 4
variants:
  - name: four-at-once
    extra_envs: {OLLAMA_NUM_PARALLEL: 4}
  - name: 8-bit-kv-cache
    extra_envs: {OLLAMA_FLASH_ATTENTION: 1, OLLAMA_KV_CACHE_TYPE: q8_0}

# llama-server's default launch line, and no variants.
name: llamacpp-search
budget: 30m
server:
  command: llama-server -m /models/smollm2-q8_0.gguf
workload:                 # short, for two CPU cores
  api: completions
  input_tokens: 48
  output_tokens: 16
  concurrency: 8
  requests: 16
  warmup_requests: 2
accuracy: {task: recall, keys: 3, limit: 200, max_drop_pct: 5}
search: auto

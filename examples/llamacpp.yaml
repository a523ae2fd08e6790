# Tune llama-server. Put a GGUF file beside this plan, or change the path, then:
#   gainsay check llamacpp.yaml && gainsay run llamacpp.yaml
budget: 1h
server:
  command: llama-server -m model.gguf -c 8192   # trials add a host and a port
workload:
  input_tokens: 256
  output_tokens: 64
  concurrency: 4
accuracy:
  task: recall       # built in, so there is nothing to download
  limit: 400
  max_drop_pct: 3
variants:            # tried in order, each on top of those that were kept
  - name: flash-attention
    extra_args: -fa on
  - name: larger-micro-batch
    extra_args: -ub 1024
  - name: 8-bit-kv-cache
    extra_args: -fa on -ctk q8_0 -ctv q8_0
  - name: no-repack
    extra_args: --no-repack

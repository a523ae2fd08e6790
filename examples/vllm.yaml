# Tune vLLM for a night:  gainsay check vllm.yaml && gainsay run vllm.yaml
budget: 8h
server:
  command: vllm serve meta-llama/Llama-3.1-8B-Instruct --max-model-len 4096
workload:
  input_tokens: 1024
  output_tokens: 256
  concurrency: 64
variants:            # tried first, in order
  - name: fp8-kv-cache
    extra_args: --kv-cache-dtype fp8
  - name: piecewise-graphs
    extra_args: -cc.cudagraph_mode PIECEWISE
search: auto         # then the catalogue of flags

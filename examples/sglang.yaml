# Tune SGLang on two GPUs. --enable-metrics lets cache hits and pre-emptions be recorded.
budget: 8h
server:
  command: python3 -m sglang.launch_server --model-path Qwen/Qwen3-32B --tp 2 --enable-metrics
workload:
  input_tokens: [512, 4096]
  shared_prefix_tokens: 256
  output_tokens: 256
  concurrency: 64
variants:
  - name: more-kv-cache
    extra_args: --mem-fraction-static 0.9
  - name: larger-prefill-chunks
    extra_args: --chunked-prefill-size 16384

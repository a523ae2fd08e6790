# Measure on your own prompts. Only real text shows what speculative decoding gains.
server:
  command: vllm serve meta-llama/Llama-3.1-8B-Instruct
workload:
  kind: prompts
  data: prompts.jsonl      # or a JSON array, CSV or ShareGPT
  output_tokens: natural
  concurrency: 4
variants:
  - name: n-gram-drafts
    extra_args: -sc.method ngram -sc.num_speculative_tokens 3

# Gainsay launches the server and judges, and your own benchmark client measures.
server:
  command: vllm serve meta-llama/Llama-3.1-8B-Instruct
workload:
  kind: command
  command: >-
    vllm bench serve --base-url {url} --model {model} --max-concurrency {concurrency} --seed {seed}
    --dataset-name random --num-prompts 200 --ignore-eos --save-result --result-dir {result_dir}
  concurrency: 32
variants:
  - name: fp8-kv-cache
    extra_args: --kv-cache-dtype fp8

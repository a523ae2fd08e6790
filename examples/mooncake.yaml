# Replay recorded requests at their arrival times, with their shared prefixes.
server:
  command: vllm serve meta-llama/Llama-3.1-8B-Instruct
workload:
  kind: mooncake
  data: mooncake.jsonl     # four made-up rows: put your trace here
  time_scale: 0            # no pauses, so that the server sets the throughput
  concurrency: 16
variants:
  - name: larger-prefill-budget
    extra_args: --max-num-batched-tokens 16384

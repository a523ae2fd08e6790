# Replay agent sessions. The objective is then e2e_norm_intvty_p90, guarded by throughput.
server:
  command: vllm serve meta-llama/Llama-3.1-8B-Instruct
workload:
  kind: agentx
  data: agentx.json        # one made-up session: put your WEKA file or folder here
  concurrency: 8           # sessions at once
variants:
  - name: smaller-prefill-budget
    extra_args: --max-num-batched-tokens 2048

# Tune any OpenAI-compatible server for the most throughput within latency limits.
server:
  # {port} is filled in with a free port. Export SERVER_API_KEY before running:
  # the log holds its name and never its value.
  command: my-server --model my-model --port {port} --api-key ${secret:SERVER_API_KEY}
workload:
  input_tokens: [512, 2048]
  shared_prefix_tokens: 256    # a common system prompt
  output_tokens: 200
  concurrency: 32              # the ladder is then 8, 16, 32, 64 and 128
grading:
  objective: throughput_at_limits
  limits: {ttft_p99_ms: 800, tpot_p90_ms: 50}
variants:
  - name: larger-batches
    extra_args: --max-batch-size 128
  - name: fewer-threads
    extra_envs: {OMP_NUM_THREADS: 8}

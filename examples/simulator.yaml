# Try a whole session with no engine or GPU:  gainsay run simulator.yaml
# Each --effect is a truth for the search to find. Every figure is simulated.
server:
  command: >-
    gainsay simulate --port {port} --noise 0.02 --wrong 0.1 --max-num-seqs 64
    --effect 'max-num-seqs=256:speed=1.3'
    --effect 'max-num-seqs>256:oom'
    --effect 'async-scheduling:speed=1.1'
    --effect 'kv-cache-dtype=fp8:speed=1.25,wrong=0.3'
workload: {input_tokens: 64, output_tokens: 32, concurrency: 8, requests: 8, warmup_requests: 2}
accuracy: {task: recall, keys: 3, limit: 200, concurrency: 32}
search:
  flags:
    --max-num-seqs: [64, 256, 1024]
    --async-scheduling: [true, false]
    --kv-cache-dtype: [fp8]

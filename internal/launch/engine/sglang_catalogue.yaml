- flag: --disable-radix-cache
  when: [shared_prefix]
  switch: true
  defaults: ["off"]
  values: ["off"]

- flag: --disable-overlap-schedule
  switch: true
  defaults: ["off"]
  values: ["off"]

# Graphs are captured up to a batch size that follows the GPU's memory. The flag has had two names.
- flag: --cuda-graph-max-bs-decode
  when: ["!cpu", lists --cuda-graph-max-bs-decode, "!has --cuda-graph-max-bs", "!has --cuda-graph-bs"]
  ordered: true
  only_higher: true
  defaults: &graphs
    - {value: 512, when: [gpu_gib > 60, --tensor-parallel-size > 3]}
    - {value: 256, when: [gpu_gib > 60]}
    - {value: 128, when: [gpu_gib > 20]}
    - {value: 8, when: [gpu_gib]}
  values: [concurrency]
- flag: --cuda-graph-max-bs
  when: ["!cpu", "!lists --cuda-graph-max-bs-decode", "!has --cuda-graph-bs"]
  ordered: true
  only_higher: true
  defaults: *graphs
  values: [concurrency]

- flag: --quantization
  when: ["!cpu", "!quantised", "!has --quantization"]
  needs: ["!no_fp8"]
  alters_answers: true
  values: [fp8]

# Never back to a wider type, with which the cache holds fewer tokens.
- flag: --kv-cache-dtype
  limit: ["!wide_cache"]
  needs: ["!cpu"]
  alters_answers: true
  defaults: [auto]
  values: [fp8_e4m3]

- flag: --chunked-prefill-size
  when: ["!prefill < 2049"]
  ordered: true
  defaults:
    - {value: 16384, when: [gpu_gib > 160]}
    - {value: 8192, when: [gpu_gib > 60]}
    - {value: 4096, when: [gpu_gib > 20]}
    - {value: 2048, when: [gpu_gib]}
  values:
    - {value: 2048, when: ["!throughput"]}
    - 4096
    - {value: 8192, when: ["!prefill < 4097"]}
    - {value: 16384, when: ["!prefill < 8193"]}
    - {value: 32768, when: [throughput, "!prefill < 16385", "!--max-prefill-tokens > 32768"], with: [--max-prefill-tokens, 32768]}

- flag: --attention-backend
  when: ["!cpu"]
  needs: [vendor]
  alters_answers: true
  defaults:
    - {value: fa3, when: [hopper]}
    - {value: trtllm_mha, when: [blackwell]}
    - {value: flashinfer, when: [nvidia]}
    - {value: aiter, when: [amd]}
  values:
    - {value: fa3, when: [hopper]}
    - {value: trtllm_mha, when: [blackwell]}
    - {value: flashinfer, when: [nvidia]}
    - {value: aiter, when: [amd]}
    - triton

# Unless it is given a number, SGLang runs fewer requests at once when it speculates.
- flag: --speculative-algorithm
  limit: ["!has --max-running-requests"]
  when: [nvidia, "!speculates"]
  needs: [text]
  alters_answers: true
  values: [NGRAM]

# Its default depends on the GPU and the model.
- flag: --mem-fraction-static
  limit: [always]
  when: ["!cpu"]
  ordered: true
  values: [0.85, 0.9, 0.93]

- flag: --max-running-requests
  limit: [always]
  ordered: true
  values: [concurrency]

- flag: --enable-mixed-chunk
  when: ["!speculates", concurrency > 1]
  switch: true
  defaults: ["off"]
  values: ["on", "off"]

- flag: --schedule-policy
  when: [shared_prefix, concurrency > 1, "!has --disable-radix-cache"]
  defaults: [fcfs]
  values: [fcfs, lpm]

- flag: --schedule-conservativeness
  when: [concurrency > 31]
  ordered: true
  defaults: [1]
  values: [0.3, 1, 1.3]

- flag: --enable-torch-compile
  when: [concurrency < 33]
  switch: true
  alters_answers: true
  defaults: ["off"]
  values: ["on"]

- flag: --page-size
  when: ["!cpu", "!blackwell", "!speculates"]
  ordered: true
  defaults: [1]
  values: [16, 64]

- flag: --enable-symm-mem
  when: [nvidia, --tensor-parallel-size > 1]
  switch: true
  defaults: ["off"]
  values: ["on"]

- flag: --stream-interval
  when: [concurrency > 31]
  needs: [throughput]
  ordered: true
  defaults: [1]
  values: [4, 16]

- flag: --scheduler-recv-interval
  needs: [throughput]
  ordered: true
  defaults: [1]
  values: [10, 30]

- flag: --tokenizer-worker-num
  when: [concurrency > 127, "!cores < 8"]
  ordered: true
  defaults: [1]
  values: [4]

- flag: --context-length
  limit: [always]

- flag: --max-total-tokens
  limit: [always]

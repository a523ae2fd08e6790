# Flags keep the spelling that every version takes, which for some has underscores.
- flag: --enforce-eager
  switch: true
  defaults: ["off"]
  values: ["off"]

- flag: --enable_prefix_caching
  when: [shared_prefix]
  switch: true
  negation: --no-enable_prefix_caching
  defaults: ["on"]
  values: ["on"]

# Never back to bf16, with which the cache holds half as many tokens.
- flag: --kv_cache_dtype
  limit: ["!wide_cache"]
  alters_answers: true
  defaults: [bf16]
  values: [fp8]

# Without chunked prefill, which not every version has, a prompt must fit in one batch.
- flag: --max-num-batched-tokens
  limit: [always]
  when: ["!prefill < 4097"]
  ordered: true
  defaults: [16384]
  values: [4096, {value: 8192, when: ["!prefill < 8193"]}, 16384, {value: 32768, when: ["!prefill < 16385"]}]

- flag: --max-num-seqs
  limit: [always]
  ordered: true
  defaults: [512]
  values: [{value: concurrency/2, when: [throughput, concurrency > 127]}, concurrency]

- flag: --num-speculative-tokens
  when: [speculates]
  needs: [text]
  ordered: true
  alters_answers: true
  defaults: [1]
  values: [1, 2, 3]

# These two are for mixtures of experts. Another model refuses or ignores them, which costs one launch.
- flag: --enable-expert-parallel
  when: [--tensor-parallel-size > 1]
  switch: true
  defaults: ["off"]
  values: ["on", "off"]
- flag: --enable-dp-attention
  when: [--tensor-parallel-size > 1, concurrency > 63]
  switch: true
  defaults: ["off"]
  values: ["on", "off"]

- flag: --gpu-memory-utilization
  limit: [always]
  ordered: true
  defaults: [0.9]
  values: [0.9, 0.95]

- flag: --level
  defaults: [3]
  values: [2, 3]

- flag: --cudagraph-mode
  when: ["!has --enforce-eager"]
  defaults: [FULL]
  values: [FULL, FULL_AND_PIECEWISE]

- flag: --block-size
  ordered: true
  defaults: [16]
  values: [16, 64]

- flag: --max-model-len
  limit: [always]

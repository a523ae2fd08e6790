- flag: --enforce-eager
  when: ["!cpu"]
  switch: true
  defaults: ["off"]
  values: ["off"]

- variable: VLLM_ROCM_USE_AITER
  when: [amd]
  alters_answers: true
  defaults: [0]
  same: {"true": "1", "false": "0"}
  values: [1]

- flag: --enable-prefix-caching
  when: [shared_prefix]
  switch: true
  negation: --no-enable-prefix-caching
  defaults: ["on"]
  values: ["on"]

# The name for quantising at load changed in the versions that have --quantization-config.
- flag: --quantization
  when: ["!cpu", "!quantised", "!has --quantization"]
  needs: ["!no_fp8"]
  alters_answers: true
  values:
    - {value: fp8_per_tensor, when: [lists --quantization-config]}
    - {value: fp8, when: ["!lists --quantization-config"]}

# Never back to a wider type, with which the cache holds fewer tokens.
- flag: --kv-cache-dtype
  limit: ["!wide_cache"]
  needs: ["!cpu"]
  alters_answers: true
  defaults: [auto]
  values: [fp8]

# Without chunked prefill a prompt must fit in one batch, and the default follows the context length.
- flag: --max-num-batched-tokens
  limit: [unchunked]
  when: ["!prefill < 1025"]
  ordered: true
  defaults:
    - {value: 16384, when: ["!unchunked", gpu_gib > 160]}
    - {value: 8192, when: ["!unchunked", gpu_gib > 70, "!no_fp8"]}
    - {value: 2048, when: ["!unchunked", gpu_gib]}
    - {value: 2048, when: ["!unchunked", cpu]}
  values:
    - {value: 1024, when: ["!throughput", "!gpu_gib > 70"]}
    - {value: 2048, when: ["!throughput"]}
    - {value: 4096, when: [throughput, "!prefill < 2049"]}
    - {value: 8192, when: ["!prefill < 2049"]}
    - {value: 16384, when: ["!prefill < 8193"]}
    - {value: 32768, when: [throughput, "!prefill < 16385"]}

# Each default is the most that a version of vLLM picks there.
- flag: --max-num-seqs
  limit: [always]
  ordered: true
  defaults:
    - {value: 2048, when: [--performance-mode = throughput]}
    - {value: 256, when: [gpu_gib < 70]}
    - 1024
  values: [{value: concurrency/2, when: [throughput, concurrency > 127]}, concurrency]

- flag: --speculative-config
  when: ["!speculates"]
  needs: [text]
  alters_answers: true
  values:
    - {label: ngram-3, value: '{"method":"ngram","num_speculative_tokens":3,"prompt_lookup_max":4}'}
    - {label: ngram-6, value: '{"method":"ngram","num_speculative_tokens":6,"prompt_lookup_max":4}'}

- flag: --attention-backend
  when: ["!cpu", "!has --attention-config", "!has --attention-config.backend"]
  needs: [vendor]
  alters_answers: true
  defaults: [{value: FLASHINFER, when: [blackwell]}, {value: FLASH_ATTN, when: [nvidia]}]
  values:
    - {value: FLASH_ATTN, when: [nvidia]}
    - {value: FLASHINFER, when: [nvidia]}
    - {value: ROCM_AITER_FA, when: [amd], with_env: &aiter {VLLM_ROCM_USE_AITER: 1}}
    - {value: ROCM_AITER_UNIFIED_ATTN, when: [amd], with_env: *aiter}
    - TRITON_ATTN

# The mode throughput doubles the default number of sequences, so leaving it would halve that.
- flag: --performance-mode
  limit: [--performance-mode = throughput]
  when: ["!cpu"]
  defaults: [balanced]
  values: [{value: throughput, when: [concurrency > 15]}, {value: interactivity, when: [concurrency < 65]}]

# A dense model refuses it, which costs one launch.
- flag: --enable-expert-parallel
  when: [--tensor-parallel-size > 1]
  switch: true
  defaults: ["off"]
  values: ["on", "off"]

- flag: --async-scheduling
  switch: true
  negation: --no-async-scheduling
  defaults: [{value: "on", when: [lists --performance-mode]}, "off"]
  values: ["on"]

# Versions that size the cache from measured memory give no default, and are best left to it.
- flag: --gpu-memory-utilization
  limit: [always]
  when: ["!cpu", "!has --kv-cache-memory-bytes"]
  ordered: true
  defaults: [{value: 1, when: [lists --enable-extensible-kv-cache]}, 0.9]
  values: [0.95]

- flag: --max-cudagraph-capture-size
  when: ["!cpu", concurrency > 512, "!has --cudagraph-capture-sizes", "!has --compilation-config"]
  ordered: true
  only_higher: true
  defaults: [{value: 1024, when: [blackwell]}, 512]
  values: [concurrency]

- flag: --stream-interval
  when: [concurrency > 31]
  needs: [throughput]
  ordered: true
  defaults: [1]
  values: [4, 16]

- flag: --api-server-count
  when: [concurrency > 127, "!cores < 8", "!has --data-parallel-size"]
  ordered: true
  defaults: [1]
  values: [2, 4]

- flag: --block-size
  limit: [has --num-gpu-blocks-override]
  when: ["!cpu"]
  ordered: true
  defaults: [16]
  values: [16, 32, 64]

- flag: --max-model-len
  limit: [always]

- variable: VLLM_ROCM_QUICK_REDUCE_QUANTIZATION
  when: [amd, --tensor-parallel-size > 1]
  alters_answers: true
  defaults: [NONE]
  values: [INT8, INT4]

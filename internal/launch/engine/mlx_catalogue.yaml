- flag: --decode-concurrency
  limit: [always]
  when: [concurrency > 1]
  ordered: true
  defaults: [32]
  values: [{value: concurrency/2, when: [throughput]}, {value: concurrency, when: [concurrency > 32]}, {value: concurrency, when: [has --decode-concurrency]}]

- flag: --prompt-concurrency
  limit: [always]
  when: [concurrency > 1]
  ordered: true
  defaults: [8]
  values: [4, {value: 16, when: [concurrency > 8]}]

- flag: --prefill-step-size
  when: ["!prompt < 513"]
  ordered: true
  defaults: [2048]
  values: [512, {value: 1024, when: ["!prompt < 1025"]}, 2048, {value: 4096, when: ["!prompt < 2049"]}]

- flag: --num-draft-tokens
  when: [speculates]
  needs: [text]
  ordered: true
  alters_answers: true
  defaults: [3]
  values: [2, 3, 5, 8]

- flag: --prompt-cache-size
  when: [shared_prefix, concurrency > 5]
  ordered: true
  only_higher: true
  defaults: [10]
  values: [2*concurrency]

# It turns batching off, so it suits only a server that takes one request at a time anyway.
- flag: --kv-bits
  limit: ["!--decode-concurrency = 1"]
  when: [concurrency < 2]
  alters_answers: true
  values: [8, 4]

# Tune mlx-lm's server on a Mac.
budget: 2h
server:
  command: mlx_lm.server --model mlx-community/Llama-3.2-3B-Instruct-4bit
workload:
  input_tokens: 1024
  output_tokens: natural   # the server cannot be made to go past the end of a reply
  max_output_tokens: 128
  concurrency: 8
variants:
  - name: smaller-prefill-steps
    extra_args: --prefill-step-size 512
  - name: fewer-prompts-at-once
    extra_args: --prompt-concurrency 2

# For CI: is the new build proven no more than 3 % slower, and no less accurate?
# `gainsay run` exits with 0 if so, 1 if it regressed, and 3 if that stays unproven.
server:
  command: old/llama-server -m model.gguf -c 8192
workload:
  input_tokens: 256
  output_tokens: 64
  concurrency: 4
budget: 1h   # the test goes on until it decides or this ends
grading:
  mode: regression
  max_loss_pct: 3
variants:
  - name: new-build
    command: new/llama-server   # a program alone keeps the baseline's flags

# Tune anything that can time itself. There is no server: the script does the
# work and writes its own result. This one runs as it is.
server:
  engine: script
  command: bash script.sh
  args_env: EXTRA_CUSTOM_ARGS   # the script gets each variant's flags in this variable
variants:
  - name: fastest-level
    extra_args: --fast
  - name: best-level
    extra_args: --best

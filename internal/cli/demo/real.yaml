name: demo
server:
  engine: llamacpp
  command: [{{quote .Program}}, -m, {{quote .Model}}, -c, "2048"]
workload:                 # short, so that two CPU cores finish in minutes
  api: completions
  input_tokens: 16
  output_tokens: 12
  concurrency: 4
  requests: 4
  warmup_requests: 1
accuracy:
  task: recall
  keys: 3
  limit: 140
  max_drop_pct: 5         # 140 items can rule out a drop of 5 points; 2 points would take about 1,000
variants:
{{- if .Q8}}
  - name: q8-weights
    extra_args: [-m, {{quote .Q8}}]
{{- else}}
  - name: q8-kv-cache
    extra_args: -ctk q8_0 -ctv q8_0 -fa on
{{- end}}
  - name: no-op           # changes nothing but the model's display name
    extra_args: --alias demo
  - name: one-thread
    extra_args: -t 1

name: demo
server:
  engine: llamacpp
  command: [{{quote .Program}}, -m, {{quote .Model}}, -c, "2048"]
workload:                 # short, so that two CPU cores finish in minutes
  api: completions
  input_tokens: 16
  output_tokens: 8
  concurrency: 4
  requests: 4
  warmup_requests: 1
grading:
  min_gain_pct: 15        # a smaller gain would take many more launches to prove
  max_pairs: 8
fidelity:                 # few and short, which is enough for changes as clear as these
  data: {{quote .Requests}}
  limit: 20
  when: always            # so that a damaging variant is refused after one launch
  max_divergence: 0.05    # 240 tokens can rule this out; the default of 0.01 would take over 1,000
variants:
{{- if .Q4}}
  - name: q4-weights
    extra_args: [-m, {{quote .Q4}}]
{{- else}}
  - name: q4-kv-cache
    extra_args: -ctk q4_0 -ctv q4_0 -fa on
{{- end}}
{{- if .Q8}}
  - name: q8-weights
    extra_args: [-m, {{quote .Q8}}]
{{- else}}
  - name: q8-kv-cache
    extra_args: -ctk q8_0 -ctv q8_0 -fa on
{{- end}}
  - name: no-op           # changes nothing but the model's display name
    extra_args: --alias demo

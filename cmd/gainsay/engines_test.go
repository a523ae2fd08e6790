package main

import "testing"

func TestAnEnginesCountersReachTheTraceAndTheReport(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("plan.yaml", `
server: {engine: sglang, command: gainsay simulate --dialect sglang --prefix-cache --ttft 1ms --gap 1ms}
workload: {input_tokens: 64, shared_prefix_tokens: 48, output_tokens: 4, concurrency: 1, requests: 4}
grading: {min_gain_pct: 30}
accuracy: off
variants: [{name: slower, extra_args: --ttft 60ms}]
`)
	s := u.session(0, "run", "plan.yaml")
	u.wantText("the trace", u.run(0, "trace", s.Verdicts[0].ID).stdout.String(), "engine: prefix cache hits ", "pre-emptions 0")
	u.run(0, "report", "-o", "report.html")
	u.wantText("the report", u.read("report.html"), "prefix cache hits ")
}

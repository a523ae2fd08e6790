package main

import (
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
)

func TestAServerThatCutsPromptsGivesNoMeasurement(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("plan.yaml", `server: {engine: openai, command: "gainsay simulate --port {port} --prefill 20us --gap 2ms"}
workload: {input_tokens: 6000, output_tokens: 4, concurrency: 4, requests: 4, warmup_requests: 0}
accuracy: off
variants: [{name: small-context, extra_args: --cut-prompts 2050}]
`)
	s := u.session(0, "run", "plan.yaml")
	u.wantVerdicts(s, "small-context FAILED invalid_measurement")
	u.wantText("the verdict", s.Verdicts[0].Detail, "cut 4 of 4 prompts", "it read 2050")
	u.verified(0)

	u.editPlan("--gap 2ms", "--gap 2ms --cut-prompts 4096")
	s = u.session(1, "run", "plan.yaml")
	testenv.Equal(t, "why a baseline that cuts stops the session", *s.StopReason, events.StopBaselineFailed)
	u.wantText("the summary", u.run(0, "show").stdout.String(), "4096", "longer")
}

func TestHoldingTokensBackWinsNoTPOT(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("plan.yaml", `server: {engine: openai, command: "gainsay simulate --port {port} --gap 10ms"}
workload: {input_tokens: 32, output_tokens: 20, concurrency: 4, requests: 4, warmup_requests: 0}
grading: {objective: tpot_p50_ms, min_gain_pct: 20}
accuracy: off
variants:
  - {name: parser, extra_args: --hold-back 15 --speed 0.7}
  - {name: buffered, extra_args: --buffer}
`)
	s := u.session(0, "run", "plan.yaml")
	u.wantVerdicts(s, "parser REVERT", "buffered FAILED invalid_measurement")
	testenv.Equal(t, "the TPOT of a buffered stream", s.Verdicts[1].Metrics.TPOTP50MS, nil)
	u.verified(0)
}

func TestAnOverloadedOpenLoopMeetsNoLimit(t *testing.T) {
	t.Parallel()
	// The server manages 10 requests a second. The last limit is one that so short a load cannot reach. There the cap
	// sends the requests in order, so that their waits grow even when a busy machine makes the client send them all at once.
	// The requests are slow and the cap is wide enough that such a client's lag is no large part of their time.
	for name, c := range map[string]struct{ cap, limit, want string }{
		"no cap":    {"", "200", "against a limit of 200"},
		"a cap":     {", concurrency: 8", "200", "against a limit of 200"},
		"too short": {", concurrency: 8", "60000", "would not stay within"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.write("plan.yaml", `server: {engine: openai, command: "gainsay simulate --port {port} --ttft 100ms --slots 1"}
workload: {input_tokens: 32, output_tokens: 1, rate: 1000, requests: 30, warmup_requests: 0`+c.cap+`}
grading: {limits: {ttft_p99_ms: `+c.limit+`}}
accuracy: off
`)
			s := u.session(1, "run", "plan.yaml")
			if s.Status != events.StatusDegraded {
				t.Fatalf("the session is %s, want degraded: %s", s.Status, *s.Detail)
			}
			testenv.Equal(t, "over 16 requests were in flight", *s.Baseline.Metrics.PeakConcurrency > 16, c.cap == "")
			u.wantText("why", *s.Detail, c.want)
			u.verified(0)
		})
	}
}

func TestAnOutsideClientsOwnCountHidesNoCut(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("client.sh", `echo '{"completed": 8, "output_throughput": 100, "total_input_tokens": 4000, "total_output_tokens": 80}' > "$RESULT_FILE"`)
	u.write("plan.yaml", `server: {engine: openai, command: "gainsay simulate --port {port}"}
workload: {kind: command, command: "sh client.sh"}
accuracy: off
variants: [{name: cuts, extra_args: --cut-prompts 170}, {name: fits, extra_args: --cut-prompts 600}]
`)
	s := u.session(0, "run", "plan.yaml")
	u.wantVerdicts(s, "cuts FAILED invalid_measurement", "fits REVERT")
	u.wantText("the verdict", s.Verdicts[0].Detail, "cut a probe", "it read 170")
	u.verified(0)
}

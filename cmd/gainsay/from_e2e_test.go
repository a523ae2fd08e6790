//go:build e2e

package main

import (
	"fmt"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/summary"
)

// The line has one thread and one slot for eight clients, so more of each are a real gain. llama-server refuses the cache type q3_k.
func TestRealSearchStartsFromAnEarlierSession(t *testing.T) {
	server, models := realEngineAndModel(t)
	u := newUser(t)
	u.write("plan.yaml", fmt.Sprintf("server: {command: [%q, -m, %q, -c, '4096', --threads, '1', --parallel, '1']}\n", server, models.F16)+`
name: real
workload: {api: completions, input_tokens: 4, output_tokens: 8, concurrency: 8, requests: 8, warmup_requests: 1}
accuracy: off
grading: {min_gain_pct: 5}
search:
  flags:
    --threads: [2]
    --parallel: [4, 8]
    --ubatch-size: [128]
    --flash-attn: ["off"]
    --cache-type-k: [q3_k]
`)
	run := func(args ...string) *summary.Document {
		s := u.session(0, args...)
		t.Log("\n" + u.run(0, "show").stdout.String())
		testenv.Equal(t, "the gain is confirmed", s.Validation.Confirmed, true)
		u.verified(0)
		return s
	}
	fresh := run("run")
	continued := run("run", "--from", "real")
	t.Logf("fresh: %d launches, %+.0f%%; continued: %d launches, %+.0f%%", fresh.Launches, *fresh.Validation.GainPct, continued.Launches, *continued.Validation.GainPct)
	for _, change := range fresh.Best.Diff {
		if change.After != nil {
			u.wantText("the first candidate", continued.Verdicts[0].Note, *change.After)
		}
	}
	testenv.Equal(t, "the conditions that changed", len(continued.Earlier.Changed), 0)
	for _, v := range continued.Verdicts {
		if v.Reason == events.Reason(events.BadArgument) {
			t.Errorf("%s repeats a failure: %s", v.Variant, v.Note)
		}
	}
}

package decide_test

import (
	"fmt"
	"slices"
	"testing"

	"gainsay/events"
	"gainsay/internal/verdict/rules"
)

func TestRejudge(t *testing.T) {
	plan := checked("SMALL", "TRAP", "SLOW", "BIG")
	s := start(t, plan)
	s.finish(t, effects{"SMALL": faster(1.05), "TRAP": both(faster(1.3), wrongBelow(10)), "SLOW": both(faster(0.5), func(t *truth) { t.ttft /= 2 }), "BIG": faster(1.5)}.world())

	for name, c := range map[string]struct {
		change func(*events.Plan)
		want   []string
	}{
		"the same rules": {func(*events.Plan) {}, []string{"KEEP", "REVERT", "REVERT", "KEEP"}},
		"a higher threshold": {
			func(p *events.Plan) { p.Grading.MinGainPct = 10 },
			[]string{"REVERT", "REVERT off path", "REVERT off path", "KEEP off path"},
		},
		"a wider margin": {
			func(p *events.Plan) { p.Accuracy = new(*p.Accuracy); p.Accuracy.MaxDropPct = 15 },
			[]string{"KEEP", "KEEP", "REVERT off path", "KEEP off path"},
		},
		"another objective": {
			func(p *events.Plan) { p.Grading.Objective = "ttft_p99_ms" },
			[]string{"REVERT", "REVERT off path", "needs pair off path", "REVERT off path"},
		},
	} {
		other := plan
		c.change(&other)
		var got []string
		for _, r := range rules.Rejudge(&s.State, other) {
			text := string(r.Verdict.Outcome)
			if text == "" {
				text = fmt.Sprint("needs ", r.Needs)
			}
			got = append(got, text+map[bool]string{true: " off path"}[r.OffPath])
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

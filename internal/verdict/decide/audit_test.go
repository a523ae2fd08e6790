package decide_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"gainsay/events"
	"gainsay/internal/verdict/decide"
	"gainsay/projections/sharedstate"
)

// wantDecisionsRederived checks that Next gives every derived decision again from the log before it.
func wantDecisionsRederived(t *testing.T, log []*events.Event) {
	t.Helper()
	var state sharedstate.State
	var due []events.Draft
	for _, e := range log {
		if e.Chain.Writer == events.Gate && decide.Derived(e.Data) {
			if len(due) == 0 {
				due = decide.Next(&state)
			}
			if len(due) == 0 || !reflect.DeepEqual(due[0].Data, e.Data) {
				t.Fatalf("event %s is %+v, and the rules give %+v", e.ID, e.Data, due)
			}
			due = due[1:]
		}
		if queued, ok := e.Data.(*events.VariantQueued); ok && queued.Origin != events.FromProposal {
			if why := decide.Oversteps(&state, queued); why != "" {
				t.Fatalf("event %s is %+v: %s", e.ID, queued, why)
			}
		}
		if err := state.Apply(e); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRejudge(t *testing.T) {
	plan := checked("SMALL", "TRAP", "SLOW", "BIG")
	s := start(t, plan)
	s.finish(t, effects{"SMALL": faster(1.05), "TRAP": both(faster(1.3), wrongBelow(10)), "SLOW": both(faster(0.5), func(t *truth) { t.ttft /= 2 }), "BIG": faster(1.5)}.world())
	wantDecisionsRederived(t, s.events)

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
		for _, r := range decide.Rejudge(&s.State, other) {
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

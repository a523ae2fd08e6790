package ask

import (
	"net/http/httptest"
	"slices"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/sim"
)

func TestTheSimulatorsKnownFaultsGetTheirStatus(t *testing.T) {
	for want, answers := range map[events.Status]sim.Answers{
		events.Correct:   {EmptyFirst: 0.5},
		events.Wrong:     {Wrong: 1},
		events.Empty:     {Empty: 1},
		events.Truncated: {Truncated: 1},
		events.Errored:   {RefuseEval: true},
	} {
		t.Run(string(want), func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(sim.New(sim.Config{Model: "m", Answers: answers}))
			defer server.Close()
			e := newExam(t, events.Accuracy{Task: "recall", Concurrency: 4}, "", 20, nil)
			e.Target.URL = server.URL
			testenv.Check(t, Run(t.Context(), e.Config))
			same(t, e.statuses(t), slices.Repeat([]events.Status{want}, 20))
		})
	}
}

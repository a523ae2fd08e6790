package scorer

import (
	"strings"
	"sync/atomic"
	"testing"

	"gainsay/events"
	"gainsay/events/delivery"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/fleet"
)

func TestASessionThatCannotBeGradedIsParkedUntilItCan(t *testing.T) {
	s := open(t)
	var mended atomic.Bool
	s.serve(func(spec events.Accuracy, blob []byte) (task.Task, error) {
		if !mended.Load() {
			return nil, badinput.Errorf("", "no interpreter")
		}
		return task.Open(spec, blob)
	})
	s.request("a")
	end := s.record("a", &events.AttemptClaimed{}, answer(0, "0"), &events.AttemptEnded{})
	parked := func() []delivery.Parked {
		s.record("other", &events.TrialStarted{}) // a wake, which spares the wait for the scorer's timer
		return testenv.Must(fleet.Read(t.Context(), s.log)).Parked
	}
	testenv.Eventually(t, "the session to be parked", func() bool {
		all := parked()
		return len(all) == 1 && strings.Contains(all[0].Reason, "no interpreter")
	})
	mended.Store(true)
	testenv.Eventually(t, "it to go on", func() bool { return len(parked()) == 0 })
	s.await("a", scoring{correct(1), closedAt(end, 1)})
}

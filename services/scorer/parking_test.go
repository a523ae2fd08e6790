package scorer

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/badinput"
	"gainsay/internal/fleet"
	"gainsay/internal/task"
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
	for deadline := time.Now().Add(time.Minute); !mended.Load(); time.Sleep(20 * time.Millisecond) {
		status, err := fleet.Read(t.Context(), s.log)
		if s.must(err); time.Now().After(deadline) {
			t.Fatalf("parked: %+v", status.Parked)
		}
		mended.Store(len(status.Parked) == 1 && strings.Contains(status.Parked[0].Reason, "no interpreter"))
	}
	s.await("a", scoring{correct(1), closedAt(end, 1)})
}

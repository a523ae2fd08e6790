package selftest

import (
	"context"
	"slices"
	"testing"

	"gainsay/events"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/dev/testenv"
)

func TestEveryTaskIsCheckedAndPasses(t *testing.T) {
	testenv.Program(t, "python3")
	testenv.Program(t, "bwrap")
	t.Setenv("GAINSAY_CACHE", t.TempDir())
	r, err := Run(t.Context(), "", false)
	testenv.Check(t, err)
	for _, c := range r.Checks {
		testenv.Equal(t, c.Task+", "+c.Case, c.Got, c.Want)
	}
	testenv.Equal(t, "ok", r.OK, true)
	for _, name := range task.Names() {
		if !slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Task == name }) {
			t.Errorf("%s was not checked: %v", name, r.Skipped)
		}
	}
}

// mistaken grades one status as another.
type mistaken struct {
	task.Task
	from, to events.Status
}

func (m mistaken) Grade(ctx context.Context, item int, tries []events.Reply) (events.Status, string, map[string]bool) {
	status, detail, marks := m.Task.Grade(ctx, item, tries)
	if status == m.from {
		status = m.to
	}
	return status, detail, marks
}

func TestABrokenGraderFailsTheSelftest(t *testing.T) {
	for from, to := range map[events.Status]events.Status{
		events.Empty: events.Wrong, events.Truncated: events.Wrong, events.Errored: events.Wrong, events.Wrong: events.Correct, events.Correct: events.Wrong,
	} {
		r, err := run(t.Context(), "qa", false, func(spec events.Accuracy, blob []byte) (task.Task, error) {
			sound, err := task.Open(spec, blob)
			return mistaken{sound, from, to}, err
		})
		testenv.Check(t, err)
		if r.OK {
			t.Errorf("grading %s as %s went unnoticed", from, to)
		}
	}
}

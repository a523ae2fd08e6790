package sessions

import (
	"context"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/session/summary"
)

// gradeInMemory grades the answers of an unfinished evaluation that its scorer has not graded. Reading a session must
// never run code that a model wrote, so answers that would need it stay ungraded.
func gradeInMemory(ctx context.Context, log *eventlog.Log, view *summary.View) (err error) {
	plan, sitting := view.State.Plan(), view.Sitting("")
	if view.State.Ended.Known() || plan.Workload != nil || sitting == nil || len(sitting.Ungraded()) == 0 {
		return nil
	}
	var data []byte
	if plan.Accuracy.Data != nil {
		if data, err = log.GetBlob(ctx, *plan.Accuracy.Data); err != nil {
			return errors.Wrap(err, "reading the task's data")
		}
	}
	t, err := task.Open(*plan.Accuracy, data)
	if err != nil {
		return err
	}
	runsCode := task.RunsCode(plan.Accuracy.Task)
	view.Provisional = map[events.Ref]events.Grade{}
	for _, a := range sitting.Ungraded() {
		if n := len(a.Tries); runsCode && n > 0 {
			if silent, _ := task.Unanswered(a.Tries[n-1]); silent == "" {
				continue
			}
		}
		if view.Provisional[a.Ref], err = task.GradeAnswer(ctx, t, a.Ref, a.ItemAnswered); err != nil {
			return err
		}
	}
	return nil
}

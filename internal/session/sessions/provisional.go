package sessions

import (
	"context"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/session/summary"
)

// gradeInMemory grades the answers of an unfinished evaluation that its scorer has not graded. Reading a session must
// never run code that a model wrote, so answers that would need it stay ungraded.
func gradeInMemory(ctx context.Context, log *eventlog.Log, view *summary.View) error {
	plan, sitting := view.State.Plan(), view.Sitting("")
	if view.State.Ended.Known() || plan.Workload != nil || sitting == nil || len(sitting.Ungraded()) == 0 {
		return nil
	}
	t, _, err := OpenTask(ctx, log, plan.Accuracy)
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

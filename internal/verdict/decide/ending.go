package decide

import (
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// endCycle starts another cycle while one could add something, and otherwise ends the session.
func (d decider) endCycle() step {
	sweepFailed := d.s.SweepFailures > 0
	if sweepFailed && d.s.SweepFailures < sweepFailureLimit && d.s.Sweep.Data.Status == events.SweepFailed && !d.s.WindDown.Known() {
		return record(&events.CycleStarted{Cycle: d.s.Cycle + 1}, d.s.Sweep.Ref)
	}

	pause := d.s.SearchPause
	if pause.Known() && pause.Data.StopReason == nil && !d.s.WindDown.Known() {
		return record(&events.CycleStarted{Cycle: d.s.Cycle + 1}, pause.Ref)
	}

	status, reason := events.StatusCompleted, stopConverged
	var problems []string
	switch {
	case d.plan.Workload == nil:
		reason = stopEvaluated
	case sweepFailed:
		reason, problems = stopSweepFailed, append(problems, "The last sweep failed, and the recipe stands without it.")
	case d.s.WindDown.Known():
		reason = d.s.WindDown.Data.StopReason
	case d.regression():
		reason = stopRegressionTested
	case pause.Known():
		reason = *pause.Data.StopReason
	}
	if v := d.s.Validation.Data; v != nil && v.Problem != nil && v.GainPct == nil {
		problems = append(problems, "The validation has no result: "+*v.Problem+".")
	}
	if broken := breaks(d.bestLaunches()); broken != nil && !d.regression() {
		problems = append(problems, "The best configuration breaks a limit: "+strings.Join(broken, "; ")+".")
	}
	if len(problems) > 0 {
		status = events.StatusDegraded
	}
	ending := d.end(status, reason, strings.Join(problems, " "))
	if d.noVariantScored() {
		return ending.after(suspectInfrastructure())
	}
	return ending
}

// bestLaunches returns the readings of the best configuration, its validation included.
func (d decider) bestLaunches() []grading.Reading {
	if len(d.plan.Grading.Limits) == 0 {
		return nil
	}
	validated := slices.DeleteFunc(slices.Clone(d.s.OfPurpose(events.ForValidation)), func(a *sharedstate.Attempt) bool { return !a.Measured() })
	launches := append(trials(validated, events.ForValidation, d.s.Stack, events.Candidate), d.wholeHistory().anchors()...)
	return readValid(grading.Resolve(d.plan.Grading, measurements(launches), nil), launches)
}

// noVariantScored reports whether variants reached the accuracy gate and none came away with a score.
func (d decider) noVariantScored() bool {
	gated := false
	for _, v := range d.s.Verdicts {
		if card := v.Data.Accuracy; card != nil && card.Score != nil {
			return false
		}
		gated = gated || v.Data.Reason == events.AccuracyUnavailable
	}
	return gated
}

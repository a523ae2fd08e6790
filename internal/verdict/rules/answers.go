package rules

import (
	"cmp"
	"slices"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/projections/sharedstate"
)

// Unasked is what the checks of a candidate's answers need next: the task's questions, and the fidelity check's requests.
type Unasked struct{ Questions, Requests []events.Range }

// Any reports whether there is something to ask.
func (u Unasked) Any() bool { return u.Questions != nil || u.Requests != nil }

// answers runs the plan's checks, each of which has to pass. It returns the reason why they rule out a KEEP, if they do.
func (c *Candidate) answers() events.Reason {
	byTask, byFidelity := c.accuracy(), c.fidelity()
	reason := cmp.Or(byTask, byFidelity)
	if isDrop(byFidelity) && !isDrop(byTask) {
		reason = byFidelity
	}
	if isDrop(reason) || reason != "" && !c.checksAlways() || c.answersLost() {
		c.Unasked = Unasked{} // The other check could not change the verdict.
	}
	return reason
}

func isDrop(r events.Reason) bool { return r == events.AccuracyDrop || r == events.FidelityDrop }

// checksAlways reports whether the answers are checked whatever the speed.
func (c *Candidate) checksAlways() bool {
	return c.plan.ChecksAnswers() && c.plan.TestsRegression() || c.plan.ChecksAlways()
}

// answersLost reports whether a launch failed to answer what it was asked. It does not get another chance.
func (c *Candidate) answersLost() bool {
	return slices.ContainsFunc(c.Settled, func(a *sharedstate.Attempt) bool {
		return a.LaunchFailure(events.Candidate) != nil || a.Ungraded() && !wasCutOff(a.Side(events.Candidate))
	})
}

// AnswersFound reads a verdict's checks of the answers, and reports neither when they settle nothing. A probe gets only
// the first look of the fidelity check, and counts as failed when that leaves its estimate beyond the margin.
func AnswersFound(plan *events.Plan, v *events.VerdictReached) (passed, failed bool) {
	t, f := v.AccuracyTest, v.Fidelity
	if isDrop(v.Reason) || f != nil && plan.Fidelity != nil && ptr.Value(f.Divergence)-ptr.Value(f.BaselineDivergence) > plan.Fidelity.MaxDivergence {
		return false, true
	}
	byTask := plan.Accuracy == nil || t != nil && t.BoundPct <= plan.Accuracy.MaxDropPct || plan.HasQualityGate() && ptr.Value(v.Accuracy).Correct > 0
	byFidelity := plan.Fidelity == nil || f != nil && f.Passed
	return v.Outcome == events.Keep && v.AccuracyChecked || plan.ChecksAnswers() && byTask && byFidelity, false
}

package rules

import (
	"slices"

	"gainsay/events"
	"gainsay/projections/evidence"
	"gainsay/projections/sharedstate"
)

// Rejudged is what the recorded evidence says about one variant under another plan.
type Rejudged struct {
	*Candidate
	// OffPath says that the other plan would have built another stack before it, on which it was never measured.
	OffPath bool
}

// Rejudge judges the evidence behind each recorded verdict under another plan, which may
// differ in its grading and its accuracy margin. The baseline must be established.
func Rejudge(s *sharedstate.State, plan events.Plan) []Rejudged {
	unhurried := *s
	unhurried.WindDown = evidence.Fact[events.WindDownStarted]{}
	r := withPlan(&unhurried, &plan)

	var all []Rejudged
	recorded := Stack{Launch: plan.Server.Baseline}
	// other is the stack that the other plan builds. It is unknown once the evidence has run out for a variant that might be kept.
	other, unknown := recorded.Names, false
	for i, was := range s.Verdicts {
		clear(r.launches)
		c := r.gather(i, recorded)
		if was.Data.Reason != events.Duplicate {
			c.DuplicateOf = "" // The state also knows this verdict, and those that came after it.
		}
		c.Open, c.Settled = nil, slices.DeleteFunc(c.Settled, (*sharedstate.Attempt).OutOfTime)
		c.judge()
		all = append(all, Rejudged{c, unknown || !slices.Equal(other, recorded.Names)})
		if c.Verdict.Outcome == events.Keep && !plan.TestsRegression() {
			other = append(slices.Clip(other), c.Variant.Name)
		}
		unknown = unknown || c.Verdict.Outcome == "" && !plan.TestsRegression() && c.Variant.Origin() != events.FromProbe
		recorded = c.stackAfter(was.Data.Outcome == events.Keep)
	}
	return all
}

// Revalidate reads the pairs of a session's validation under the grading of the plan that it now has.
func (r *Rules) Revalidate() *events.ValidationFinished {
	if r.s.Validation.Data.Reused {
		return r.reusedHeadline()
	}
	var pairs []pair
	for _, a := range onStack(r.s.OfPurpose(events.ForValidation), r.s.Validation.Data.Stack) {
		if !a.Measured() {
			continue
		}
		if p := readPair(r.Axis, a); r.counts(p) {
			pairs = append(pairs, p)
		}
	}
	if r.unequal(pairs) {
		pairs = nil
	}
	return r.headline(pairs, pairs)
}

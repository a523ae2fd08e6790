package decide

import (
	"slices"

	"gainsay/events"
	"gainsay/projections/sharedstate"
)

// Derived reports whether [Next] makes decisions like this one. The others take note
// of a clock, of the fleet, of another chain or of the search, and are not worked out again.
func Derived(p events.Payload) bool {
	switch data := p.(type) {
	case *events.EvidenceAdmitted, *events.CapacityObserved, *events.HardwarePinned, *events.VariantQueued, *events.SearchPaused:
		return false
	case *events.AttemptRevoked:
		return data.Reason != events.RevokedByLease
	case *events.WindDownStarted:
		return data.StopReason != stopRequested
	}
	return true
}

// Queues returns the events with which the gate takes on the oldest proposal.
func Queues(s *sharedstate.State) []events.Draft { return queueProposal(s) }

// Rejudged is what the recorded evidence says about one variant under other rules.
type Rejudged struct {
	Variant string
	// Verdict has the figures so far. Its Outcome is empty where the evidence runs out.
	Verdict *events.VerdictReached
	// Needs is the kind of attempt that was never run, when Outcome is empty.
	Needs events.Purpose
	// Stack is what it was measured on. OffPath says that the other rules would have
	// left another stack before it, on which it was never measured.
	Stack   []string
	OffPath bool
}

// Rejudge judges a session's recorded evidence under another plan, which may
// differ in its grading and its accuracy margin. The baseline must be established.
func Rejudge(s *sharedstate.State, plan events.Plan) []Rejudged {
	unhurried := *s
	unhurried.WindDown, plan.Budget = sharedstate.Fact[events.WindDownStarted]{}, nil
	d := newDecider(&unhurried, &plan)

	var all []Rejudged
	recorded := stack{launch: plan.Server.Baseline}
	other, undecided := recorded, false
	for i, was := range s.Verdicts {
		c := d.candidate(i, recorded, map[string]string{})
		if was.Data.Reason != events.Duplicate {
			c.twin = "" // the state also knows the verdicts that came after this one
		}
		c.open = nil
		c.attempts = slices.DeleteFunc(c.attempts, outOfTime)
		r := Rejudged{Variant: c.name, Verdict: c.verdict, Stack: recorded.names, OffPath: undecided || !slices.Equal(other.names, recorded.names)}
		if move := c.step(); len(move.wants) > 0 {
			r.Needs = move.wants[0].Purpose
		}
		all = append(all, r)
		if c.verdict.Outcome == events.Keep {
			other = other.with(c)
		}
		undecided = undecided || c.verdict.Outcome == "" && !d.regression() && c.variant.Origin() != events.FromProbe
		if was.Data.Outcome == events.Keep {
			recorded = recorded.with(c)
		}
	}
	return all
}

// Revalidate reads the pairs of a session's validation under another plan's grading.
func Revalidate(s *sharedstate.State, plan events.Plan) *events.ValidationFinished {
	d := newDecider(s, &plan)
	var pairs []pair
	for _, a := range s.OfPurpose(events.ForValidation) {
		if !a.Measured() || !slices.Equal(a.Request.Data.Stack, s.Validation.Data.Stack) {
			continue
		}
		if p := readPair(d.axis, a); p.valid() {
			pairs = append(pairs, p)
		}
	}
	if len(pairs) < fewestPairs {
		return d.validation(pairs, "too few of its pairs have "+d.axis.Metric())
	}
	return d.validation(pairs, "")
}

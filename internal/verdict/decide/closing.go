package decide

import (
	"gainsay/events"
	"gainsay/internal/verdict/rules"
)

// planValidation fixes the validation's number of pairs, and lowers it when the budget is short.
func (d scheduler) planValidation() []events.Draft {
	planned, causes := d.PlanValidation()
	for left := d.left(); planned.Pairs > d.ReservedPairs() && !left.fits(2*planned.Pairs, false); {
		planned.Pairs -= 2
	}
	return draft(planned, causes...)
}

// validate asks for the validation's missing pairs.
func (d scheduler) validate(v *rules.Validation) []events.Draft {
	switch {
	case !v.Planned:
		return d.planValidation()
	case v.OutOfTime:
		return windDown()
	}
	var wanted []*events.TrialRequested
	for n := v.Started; n < v.Started+v.Missing; n++ {
		trials := d.pair(events.ForValidation, "validation of "+d.s.Stack[len(d.s.Stack)-1], n, d.plan.Server.Baseline, d.s.Best)
		wanted = append(wanted, &events.TrialRequested{Purpose: events.ForValidation, Stack: d.s.Stack, Trials: trials, TimeLimit: d.TimeLeft()})
	}
	return d.request(wanted)
}

// sideBySide asks for the next attempt that fills the machine with replicas.
func (d scheduler) sideBySide(replicas *rules.Replicas) []events.Draft {
	t := replicas.Next
	if t == nil {
		return nil
	}
	trials := []events.Trial{d.trial(events.ForReplicas, t.Side, t.Launch)}
	return d.request([]*events.TrialRequested{{Purpose: events.ForReplicas, Stack: d.s.Stack, Trials: trials, TimeLimit: d.TimeLeft()}})
}

// sweep asks for the sweep's missing launches, or skips it when the session was stopped or cannot pay for it.
func (d scheduler) sweep(sweep *rules.Sweep) []events.Draft {
	rungs := len(d.Loads(events.ForSweep, d.plan.Server.Baseline))
	// A stop is the ordinary end of a session that awaits proposals, so that one still gets its sweep.
	if d.s.Stopped() && !d.plan.AwaitProposals || !d.left().fits(sweep.Unfinished*rungs, false) {
		if !d.s.WindDown.Known() {
			return windDown()
		}
		return append(d.revoke(d.s.Unsettled), draft(d.SkippedSweep())...)
	}
	var wanted []*events.TrialRequested
	for _, t := range sweep.ToRequest {
		trials := []events.Trial{d.trial(events.ForSweep, t.Side, t.Launch)}
		wanted = append(wanted, &events.TrialRequested{Purpose: events.ForSweep, Stack: d.s.Stack, Trials: trials, TimeLimit: d.TimeLeft()})
	}
	return d.request(wanted)
}

package decide

import (
	"gainsay/events"
	"gainsay/internal/base/wording"
)

// rerun measures another session's claim again. Like a validation it takes a
// fixed number of pairs whatever they show, and the answers are checked even when the gain is gone.
func (d decider) rerun() step {
	claim := d.plan.Rerun
	if claim == nil || len(d.s.Verdicts) > 0 {
		return done
	}
	c := d.candidate(0, stack{launch: d.plan.Server.Baseline}, map[string]string{})
	c.launch, c.verdict.Notes = claim.Best, nil
	if !d.s.ValidationPlan.Known() {
		return record(&events.ValidationPlanned{Stack: []string{c.name}, Pairs: claim.Pairs}, d.s.Started.Ref)
	}
	if failure := c.read(); !failure.done {
		return failure.after(d.revoke(c.surplus())...)
	}
	accuracy := c.accuracy()
	switch {
	case !d.s.Validation.Known() && len(c.pairs) >= claim.Pairs:
		v := d.validation(c.pairs, "")
		v.Stack = []string{c.name}
		if v.GradedOn != nil {
			v.GradedOn = &c.axis.Objective
		}
		return record(v, append([]events.Ref{d.s.ValidationPlan.Ref}, evidence(c.attempts)...)...)
	case d.s.Validation.Known() && accuracy.missing == nil:
		return c.concludeRerun(accuracy)
	case d.s.Validation.Known() || d.s.WindDown.Known():
		return c.ask(events.ForAccuracy, accuracy.missing, true).after(d.revoke(c.surplus())...)
	}
	var next step
	for n := len(c.pairs) + c.laterPairs; n < claim.Pairs; n++ {
		next.wants = append(next.wants, &events.TrialRequested{
			Purpose: events.ForPair, Variant: &c.name, Rank: 1,
			Trials: d.inOrder("rerun", n,
				d.trial(events.Anchor, d.plan.Server.Baseline, validationPrompts),
				d.trial(events.Candidate, c.launch, validationPrompts)),
		})
	}
	return next
}

func (c *candidate) concludeRerun(accuracy accuracyFinding) step {
	v := c.s.Validation.Data
	anchors, own := sides(c.pairs)
	c.report(anchors, own, 0, 0, 0)
	c.verdict.Comparison = v.Comparison
	floor, reason, basis := 0.0, events.GainProven, "over "+wording.Count(v.Pairs, "fresh pair")
	if c.regression() {
		floor, reason = -c.plan.Grading.MaxLossPct, events.NoRegression
	}
	finding, cut := c.cutsReplies(anchors, own, 1)
	switch interval := v.GainIntervalPct; {
	case cut:
	case accuracy.reason != "":
		finding = accuracy.revert()
	case interval != nil && interval[1] < floor:
		finding = rulef(events.Revert, events.Regressed, "Clearly worse than the baseline %s.", basis)
	case interval == nil || interval[0] <= floor:
		finding = rulef(events.Revert, events.GainUnproven, "The claim cannot be told from noise %s.", basis)
	case breaks(own) != nil:
		finding = overLimits(breaks(own)[:1])
	case !c.guardHolds():
		finding = c.tradeoff()
	default:
		finding = rulef(events.Keep, reason, "Confirmed %s. %s", basis, accuracy.detail)
	}
	return c.conclude(finding)
}

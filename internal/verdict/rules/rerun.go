package rules

import "gainsay/events"

// judgeRerun judges the one variant of a session that measures another's claim again. Like a validation it
// takes a fixed number of pairs whatever they show, and the answers are checked even when the gain is gone.
func (c *Candidate) judgeRerun() {
	accuracy, validation := c.answers(), c.s.Validation.Data
	switch {
	case !c.s.ValidationPlan.Known():
	case validation == nil && len(c.pairs) >= c.plan.Rerun.Pairs:
		v := compareWithBaseline(c.s, c.Axis, []string{c.Variant.Name}, c.pairs, nil)
		c.Conclusion = draft(v, append([]events.Ref{c.s.ValidationPlan.Ref}, evidenceHeads(c.Settled)...)...)
	case validation == nil:
		c.need(events.ForPair, false)
	case c.Unasked.Any():
		c.need(events.ForAccuracy, true)
	default:
		c.conclude(c.ruleOnRerun(validation.Comparison, accuracy))
	}
}

func (c *Candidate) ruleOnRerun(measured events.Comparison, accuracy events.Reason) ruling {
	anchors, own := sides(c.pairs)
	c.fillIn(anchors, own, 0, 0, 0)
	c.Verdict.Comparison = measured
	floor, reason := 0.0, events.GainProven
	if c.plan.TestsRegression() {
		floor, reason = -c.plan.Grading.MaxLossPct, events.NoRegression
	}
	work, timing := c.Work(len(c.pairs)), c.Timing(len(c.pairs))
	switch interval := measured.GainIntervalPct; {
	case work.FallsShort():
		return lessWork
	case accuracy != "":
		return ruling{events.Revert, accuracy}
	case anyWithoutRate(own):
		return overLimits
	case anyWithoutRate(anchors) && c.s.Validation.Data.Confirmed && !work.InDoubt():
		return ruling{events.Keep, events.LimitsMet}
	case interval != nil && interval[1] < floor:
		return ruling{events.Revert, events.Regressed}
	case interval == nil || interval[0] <= floor || LogRatio(interval[0])-HeadStart(work, timing) < LogRatio(floor), work.InDoubt():
		return ruling{events.Revert, events.GainUnproven}
	case c.guards(c.pairs).exceeded():
		return ruling{events.Revert, events.GuardExceeded}
	case BrokenLimits(own) != nil:
		return overLimits
	case !c.guardHolds(), timing.HeldBack, c.TakesLonger(timing):
		return tradeoff
	}
	return ruling{events.Keep, reason}
}

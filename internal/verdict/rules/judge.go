package rules

import (
	"gainsay/events"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/grading"
)

// ruling is a verdict's outcome and reason. The zero ruling means that there is none yet.
type ruling struct {
	outcome events.Outcome
	reason  events.Reason
}

var (
	overLimits = ruling{events.Revert, events.LimitExceeded}
	tradeoff   = ruling{events.Recorded, events.Tradeoff}
	lessWork   = ruling{events.Failed, events.InvalidMeasurement}
)

// judge reads the candidate's evidence, and either concludes or says what it needs.
func (c *Candidate) judge() {
	switch needless := c.skipForEarlier(); {
	case c.Refusal != nil:
		c.conclude(ruling{events.Failed, events.Reason(events.BadArgument)})
	case needless != "":
		c.conclude(ruling{events.Skipped, needless})
	case c.DuplicateOf != "":
		c.conclude(ruling{events.Skipped, events.Duplicate})
	default:
		c.read()
	}
	switch {
	case c.Conclusion != nil:
	case c.plan.Rerun != nil:
		c.judgeRerun()
	case c.Variant.Origin() == events.FromProbe:
		c.judgeProbe()
	default:
		c.judgeVariant()
	}
}

// conclude gives the verdict its outcome. Reading the evidence has already filled in its figures.
func (c *Candidate) conclude(r ruling) {
	c.Verdict.Outcome, c.Verdict.Reason, c.likelyKeep = r.outcome, r.reason, r.outcome == events.Keep
	if r == lessWork && c.s.Rules >= 2 {
		c.Verdict.GainPct, c.Verdict.GainIntervalPct, c.Verdict.GuardPct = nil, nil, nil // The speeds do not compare.
	}
	c.describe()
	c.Conclusion = draft(c.Verdict, append([]events.Ref{c.s.Baseline.Ref}, evidenceHeads(c.Settled)...)...)
}

// need says what evidence is missing. A session that is winding down measures no more variants, so it skips the candidate.
func (c *Candidate) need(purpose events.Purpose, answerNow bool) {
	if c.s.WindDown.Known() {
		c.conclude(ruling{events.Skipped, events.OutOfBudget})
		return
	}
	c.Needs, c.AnswerNow = purpose, answerNow
}

func (c *Candidate) judgeVariant() {
	speed, accuracy := c.speed(), c.answers()
	dropped, always := isDrop(accuracy), c.checksAlways()
	// Answers can rule out a KEEP before the speed is settled. A regression test measures on for a while, because it reports both.
	// Running servers have had enough rounds for that before they answer, and are spared the rest.
	ruledOut := !c.plan.TestsRegression() && (dropped || accuracy != "" && !always) || dropped && c.plan.ComparesRunning() || c.measuredEnoughAfter(accuracy)
	c.likelyKeep = accuracy == "" && (speed.outcome == events.Keep || speed.likely)

	switch {
	case c.s.WindDown.Known() && (dropped || speed.rulesOutKeep()):
		c.conclude(weigh(speed, accuracy, true)) // There is no time for the rest, and what has been shown against it stands.
	case speed.needs == events.ForScreen:
		c.need(events.ForScreen, always || c.answersFirst())
	case speed.needs == events.ForPair && c.answersBetweenRounds():
		c.need(events.ForAccuracy, true)
	case speed.needs == events.ForPair && !ruledOut:
		c.need(events.ForPair, (always || speed.promising) && !c.plan.ComparesRunning())
	case (speed.reason == events.Regressed || speed.reason == events.GuardExceeded) && c.slowToAnswer():
		c.conclude(weigh(speed, accuracy, always))
	case speed.needs == "" && c.Unasked.Any() && (speed.outcome == events.Keep || always && speed.outcome != events.Failed):
		c.need(events.ForAccuracy, true)
	default:
		c.conclude(weigh(speed, accuracy, always))
	}
	if c.Needs == events.ForScreen && c.screen != nil {
		c.Needs = "" // It has its screen, and waits for the launches of the stack to compare that with.
	}
}

// measuredEnoughAfter reports whether a regression test of launches that its answers cannot pass has had enough pairs.
// After a drop they only give a rough speed. After unproven answers they could still turn inconclusive into regressed.
func (c *Candidate) measuredEnoughAfter(accuracy events.Reason) bool {
	const afterDrop = 3
	if c.s.Rules < 2 || accuracy == "" || c.plan.ComparesRunning() || !c.plan.TestsRegression() {
		return false
	}
	return isDrop(accuracy) && len(c.pairs) >= afterDrop || len(c.pairs) >= stats.UsualPairs
}

// weigh rules on a candidate that gets no more attempts. With dropFirst, one that is both slower and less accurate is refused for its accuracy.
func weigh(speed speedFinding, accuracy events.Reason, dropFirst bool) ruling {
	switch {
	case speed.outcome == events.Failed:
		return speed.ruling
	case isDrop(accuracy) && dropFirst:
		return ruling{events.Revert, accuracy}
	case speed.rulesOutKeep():
		return speed.ruling
	case accuracy != "":
		return ruling{events.Revert, accuracy}
	}
	return speed.ruling
}

// judgeProbe gives one of the search's probes its screen, and concludes. A probe is never kept.
func (c *Candidate) judgeProbe() {
	accuracy := c.answers()
	if c.screen == nil {
		c.need(events.ForScreen, c.answersFirst())
		return
	}
	own := []grading.Reading{*c.screen}
	result := c.judgeScreen(c.test().Screen(scores(c.anchors), c.screen.Score, c.past.Noise(c.Axis)))
	switch {
	case result.outcome == events.Failed: // the screen's own ruling stands
	case accuracy != "":
		result = ruling{events.Revert, accuracy}
	case BrokenLimits(own) != nil && BrokenLimits(c.anchors) == nil:
		result = overLimits
	case result.outcome != "":
	case !c.guardHolds(), c.movesTime(c.Timing(0)):
		result = tradeoff
	default:
		result = ruling{events.Recorded, events.GainUnproven}
	}
	c.conclude(result)
}

func (c *Candidate) answersFirst() bool {
	return c.Variant.Queued.Known() && c.Variant.Queued.Data.AnswersFirst
}

package decide

import (
	"slices"

	"gainsay/events"
)

const (
	// fewestPairs is the least that a proof takes.
	fewestPairs = 2
	// extraPairs is how far idle slots may run ahead of a sequential test.
	extraPairs = 2
)

// judge asks for the next piece of evidence, or concludes.
func (c *candidate) judge() step {
	speed, accuracy := c.speed(), c.accuracy()
	always := c.plan.Accuracy != nil && (c.plan.Accuracy.When == "always" || c.regression())
	c.likelyKeep = accuracy.reason == "" && (speed.outcome == events.Keep || speed.next == events.ForPair && speed.likely)
	switch {
	case speed.outcome == events.Failed:
		return c.conclude(speed.outcome, speed.reason, speed.detail)
	case c.s.WindDown.Known() && accuracy.reason == events.AccuracyDrop:
		// What has been shown stands, though there is no time for the rest.
		return c.conclude(events.Revert, accuracy.reason, accuracy.detail)
	case c.s.WindDown.Known() && speed.next == "" && speed.outcome != events.Keep:
		return c.conclude(speed.outcome, speed.reason, speed.detail)
	case speed.next == events.ForScreen:
		return c.ask(events.ForScreen, accuracy.missing, always || c.answersFirst())
	case accuracy.reason == events.AccuracyDrop && always && (speed.next == "" || !c.regression()):
		return c.conclude(events.Revert, accuracy.reason, accuracy.detail)
	case speed.next == events.ForPair && (accuracy.reason == "" || always):
		return c.ask(events.ForPair, accuracy.missing, always || speed.promising)
	case speed.next == "" && accuracy.missing != nil && (always || speed.outcome == events.Keep):
		return c.ask(events.ForAccuracy, accuracy.missing, true)
	case speed.next == events.ForPair, speed.outcome == events.Keep && accuracy.reason != "":
		// Answers that shared a pair's launch can rule out a KEEP before the speed is settled.
		return c.conclude(events.Revert, accuracy.reason, accuracy.detail)
	case speed.outcome == events.Keep:
		return c.conclude(events.Keep, speed.reason, speed.detail+" "+accuracy.detail)
	}
	return c.conclude(speed.outcome, speed.reason, speed.detail)
}

// ask returns the attempts that the candidate needs next and does not have
// running, if the budget allows. With answer set, the missing questions ride
// along wherever they do not part the two halves of a pair.
func (c *candidate) ask(purpose events.Purpose, missing []events.Range, answer bool) step {
	if c.s.WindDown.Known() {
		detail := "The budget ran out before it was decided."
		if c.stopped() {
			detail = "The session was stopped before it was decided."
		}
		return c.conclude(events.Skipped, events.OutOfBudget, detail)
	}
	// Start nothing that the budget cannot see through to a KEEP.
	launches := 2 * max(1, fewestPairs-len(c.pairs))
	answer = answer && missing != nil && !beingAnswered(c.open, 0)
	own := c.trial(events.Candidate, c.launch, tuningPrompts)
	var attempts [][]events.Trial
	needed := 1
	switch purpose {
	case events.ForScreen:
		if launches++; len(c.open) == 0 && c.screen == nil {
			attempts = append(attempts, []events.Trial{own})
		}
	case events.ForPair:
		started, certain := len(c.pairs)+c.laterPairs, max(fewestPairs, len(c.pairs)+1)
		needed = certain - started
		for n := started; n < max(certain, min(certain+extraPairs, c.plan.Grading.MaxPairs)); n++ {
			attempts = append(attempts, c.inOrder(c.name, n, c.trial(events.Anchor, c.stack.launch, tuningPrompts), own))
		}
	default:
		if own.Loads, launches = nil, 1; answer {
			attempts = append(attempts, []events.Trial{own})
		}
	}
	spare := c.spare()
	if spare != nil && purpose == events.ForPair && c.variant.Origin() == events.FromSearch {
		launch, _ := c.costs()
		*spare += borrowedLaunches * launch
	}
	if !c.fits(spare, launches, missing != nil) || slices.ContainsFunc(c.attempts, outOfTime) {
		// What is open may finish while a pair still fits. It may have been queueing, and each attempt's limit runs from its claim.
		if len(c.open) > 0 && c.fits(spare, 2, false) {
			return step{}
		}
		return windDown()
	}
	var next step
	for i, trials := range attempts {
		if last := &trials[len(trials)-1]; answer && i < needed && last.Side == events.Candidate {
			last.Questions, answer = questions(0, missing), false
		}
		request := &events.TrialRequested{Purpose: purpose, Variant: &c.name, Rank: c.index + 1, Stack: c.stack.names, Trials: trials, TimeLimit: spare}
		if i < needed {
			next.wants = append(next.wants, request)
		} else {
			next.extras = append(next.extras, request)
		}
	}
	return next
}

func (c *candidate) conclude(outcome events.Outcome, reason events.Reason, detail string) step {
	c.verdict.Outcome, c.verdict.Reason, c.verdict.Detail, c.likelyKeep = outcome, reason, detail, outcome == events.Keep
	return record(c.verdict, append([]events.Ref{c.s.Baseline.Ref}, evidence(c.attempts)...)...)
}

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

// ask returns the attempts that the candidate needs next and does not have
// running, if the budget allows. With answer set, the missing questions ride
// along wherever they do not part the two halves of a pair.
func (c *candidate) ask(purpose events.Purpose, missing []events.Range, answer bool) step {
	if c.s.WindDown.Known() {
		return c.conclude(c.undecided())
	}
	spare := c.spare()
	if purpose == events.ForPair && c.variant.Origin() == events.FromSearch {
		spare = spare.plus(borrowedLaunches)
	}
	// Start nothing that the budget cannot see through to a KEEP.
	if !spare.fits(c.launchesToKeep(purpose), missing != nil) || slices.ContainsFunc(c.attempts, outOfTime) {
		// What is open may finish while a pair still fits. It may have been queueing, and each attempt's limit runs from its claim.
		if len(c.open) > 0 && spare.fits(2, false) {
			return step{}
		}
		return windDown()
	}

	answer = answer && missing != nil && !beingAnswered(c.open, 0)
	attempts, needed := c.nextAttempts(purpose, answer)
	var next step
	for i, trials := range attempts {
		if last := &trials[len(trials)-1]; answer && i < needed && last.Side == events.Candidate {
			last.Questions, answer = questions(0, missing), false
		}
		request := &events.TrialRequested{Purpose: purpose, Variant: &c.name, Rank: c.index + 1, Stack: c.stack.names, Trials: trials, TimeLimit: spare.time}
		if i < needed {
			next.wants = append(next.wants, request)
		} else {
			next.extras = append(next.extras, request)
		}
	}
	return next
}

func (d decider) undecided() ruling {
	if d.stopped() {
		return ruling{events.Skipped, events.OutOfBudget, "The session was stopped before it was decided."}
	}
	return ruling{events.Skipped, events.OutOfBudget, "The budget ran out before it was decided."}
}

// launchesToKeep is the fewest launches that lead to a KEEP from an attempt of that purpose.
func (c *candidate) launchesToKeep(purpose events.Purpose) int {
	paired := 2 * max(1, fewestPairs-len(c.pairs))
	switch purpose {
	case events.ForScreen:
		return 1 + paired
	case events.ForPair:
		return paired
	}
	return 1
}

// nextAttempts returns the trials of each attempt that could start. The first few are needed, and the rest may not be.
func (c *candidate) nextAttempts(purpose events.Purpose, answer bool) (attempts [][]events.Trial, needed int) {
	own := c.trial(events.Candidate, c.launch, tuningPrompts)
	switch {
	case purpose == events.ForPair:
		started, certain := len(c.pairs)+c.laterPairs, max(fewestPairs, len(c.pairs)+1)
		for n := started; n < max(certain, min(certain+extraPairs, c.plan.Grading.MaxPairs)); n++ {
			attempts = append(attempts, c.inOrder(c.name, n, c.trial(events.Anchor, c.stack.launch, tuningPrompts), own))
		}
		return attempts, certain - started
	case purpose == events.ForScreen && len(c.open) == 0 && c.screen == nil:
		return [][]events.Trial{{own}}, 1
	case purpose == events.ForAccuracy && answer:
		own.Loads = nil
		return [][]events.Trial{{own}}, 1
	}
	return nil, 0
}

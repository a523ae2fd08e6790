package decide

import (
	"slices"

	"gainsay/events"
	"gainsay/internal/verdict/rules"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/sharedstate"
)

const (
	// lookAhead is how many variants beyond the first undecided one each extra slot may work on.
	lookAhead = 4
	// extraPairs is how many pairs idle slots may run beyond those that a sequential test is sure to need.
	extraPairs = 2
)

// variants asks for what the first undecided variant needs, and gives any other free slots the later variants.
func (d scheduler) variants() []events.Draft {
	first, free := len(d.s.Verdicts), d.freeSlots()
	var needed, extra []*events.TrialRequested
	for i := first; i < len(d.s.Variants); i++ {
		if i > first && (i > first+lookAhead*(d.slots()-1) || len(needed) >= free) {
			return d.request(needed)
		}
		c := d.Candidate(i)
		if i == first {
			c = d.whoseTurn(c)
		}
		if c.Needs == "" {
			continue
		}
		switch spare := d.spareFor(c); {
		case spare.fits(launchesToKeep(c), c.Unasked.Any()) && !slices.ContainsFunc(c.Settled, (*sharedstate.Attempt).OutOfTime):
			sure, unsure := d.attemptsFor(c, spare)
			needed, extra = append(needed, sure...), append(extra, unsure...)
		case len(c.Open) > 0 && spare.fits(2, false):
			// Nothing starts that the budget cannot see through to a KEEP. What is open may finish while a pair still
			// fits, because it may have been queueing, and each attempt's time limit runs only from its claim.
		case i == first:
			return windDown()
		}
	}
	// Pairs that may not be needed run only when there is no later variant to work on.
	return d.request(append(needed, extra...))
}

// whoseTurn returns the first undecided variant or, in a long regression test on one slot, the one that has had the fewest pairs.
// Otherwise a build at the very margin could use up the budget, and a later one that clearly regressed would go unseen.
func (d scheduler) whoseTurn(first *rules.Candidate) *rules.Candidate {
	if !d.plan.TestsRegression() || d.plan.Budget == nil || d.plan.Server.IsRunning() || d.slots() > 1 || first.Needs != events.ForPair {
		return first
	}
	turns := func(c *rules.Candidate) int {
		_, started := c.Pairs()
		return started / stats.UsualPairs
	}
	next := first
	for i := first.Index + 1; i < len(d.s.Variants) && turns(next) > 0; i++ {
		if c := d.Candidate(i); c.Needs != "" && turns(c) < turns(next) {
			next = c
		}
	}
	return next
}

// spareFor returns the part of the budget that a candidate may use.
func (d scheduler) spareFor(c *rules.Candidate) allowance {
	d.candidateLaunch = d.launchCost(c.Settled, events.Candidate)
	d.candidateRequests = (&events.Questions{Ranges: c.Unasked.Requests}).Count()
	spare := d.spare()
	if box := d.s.Box(); box != nil && !d.plan.TestsRegression() {
		// The validation's pairs run side by side, as far as the widest launch that it may have allows.
		atOnce := max(min(d.slots(), box.Replicas(d.plan.Server.Baseline), box.Replicas(d.s.Best), box.Replicas(c.Launch)), 1)
		reserved := d.ReservedPairs()
		spare = spare.plus(2 * (reserved - (reserved+atOnce-1)/atOnce))
	}
	if c.Variant.Searched() {
		return d.spareForSearch(c, spare)
	}
	return spare
}

// launchesToKeep is the fewest launches that could still lead the candidate to a KEEP.
func launchesToKeep(c *rules.Candidate) int {
	counted, _ := c.Pairs()
	paired := 2 * max(1, rules.FewestPairs-counted)
	switch c.Needs {
	case events.ForScreen:
		return 1 + paired
	case events.ForPair:
		return paired
	}
	return 1
}

// attemptsFor returns the attempts that the candidate is sure to need and does not have running, and the pairs that it may need after those.
// Its questions and requests join an attempt whose last trial is its own, so that they never come between the two launches of a pair.
func (d scheduler) attemptsFor(c *rules.Candidate, spare allowance) (sure, unsure []*events.TrialRequested) {
	answer := c.AnswerNow && c.Unasked.Any() && !beingAnswered(c.Open, 0) && !beingReplied(c.Open)
	attempt := func(trials ...events.Trial) *events.TrialRequested {
		return &events.TrialRequested{Purpose: c.Needs, Variant: &c.Variant.Name, Rank: c.Index + 1, Stack: c.Stack.Names, Trials: trials, TimeLimit: spare.time}
	}
	switch {
	case c.Needs == events.ForScreen && len(c.Open) == 0:
		screen := d.trial(c.Needs, events.Candidate, c.Launch)
		screen.Loads[0].CutOffAfter = d.CutOffAfter(c)
		sure = append(sure, attempt(screen))
	case c.Needs == events.ForAccuracy && answer:
		sure = append(sure, attempt(events.Trial{Side: events.Candidate, Launch: c.Launch}))
	case c.Needs == events.ForPair:
		counted, started := c.Pairs()
		name, certain := c.Variant.Name, max(rules.FewestPairs, counted+1)
		most := max(certain, min(certain+extraPairs, c.MaxPairs()))
		if d.s.Box() != nil && !c.LikelyKeep() {
			// Two pairs in opposite orders would put each anchor beside a candidate. One that only
			// slows its neighbours would then look faster, so they overlap only after a clear win.
			certain, most = counted+1, counted+1
		}
		if rerun := d.plan.Rerun; rerun != nil {
			name, certain, most = "rerun", rerun.Pairs, rerun.Pairs
		}
		for n := started; n < most; n++ {
			if pair := attempt(d.pair(c.Needs, name, n, c.Stack.Launch, c.Launch)...); n < certain {
				sure = append(sure, pair)
			} else {
				unsure = append(unsure, pair)
			}
		}
	}
	for _, a := range sure {
		if last := &a.Trials[len(a.Trials)-1]; answer && last.Side == events.Candidate {
			if c.Unasked.Questions != nil {
				last.Questions = &events.Questions{Ranges: c.Unasked.Questions}
			}
			if c.Unasked.Requests != nil {
				last.Fidelity = d.FidelityRequests(*last, events.Questions{Ranges: c.Unasked.Requests})
			}
			break
		}
	}
	return sure, unsure
}

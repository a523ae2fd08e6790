package decide

import (
	"slices"

	"gainsay/events"
	"gainsay/projections/sharedstate"
)

// lookAhead is how many variants beyond the first undecided one each extra slot may work on.
const lookAhead = 4

// stack is a configuration that variants are tried on top of.
type stack struct {
	names  []string
	launch events.Launch
}

// with returns the stack after a KEEP.
func (s stack) with(c *candidate) stack {
	if c.regression() {
		return s // each variant stands alone on the baseline
	}
	return stack{append(slices.Clip(s.names), c.name), c.launch}
}

func (d decider) currentStack() stack {
	if d.regression() {
		return stack{launch: d.plan.Server.Baseline}
	}
	return stack{d.s.Stack, d.s.Best}
}

// variants reaches verdicts strictly in the plan's order, so the stack that a
// variant joins depends on the variants before it and never on its own luck,
// and it has exactly one test that can end in a KEEP.
//
// Spare slots work ahead on later variants, against the stack that the earlier
// ones look likely to leave. When that guess is wrong, their evidence goes
// unused and they are measured again. More slots therefore change how soon the
// verdicts come, and not what they mean.
func (d decider) variants() step {
	first := len(d.s.Verdicts)
	if first >= len(d.s.Variants) {
		return done
	}
	var next step
	guess, free := d.currentStack(), d.free()
	end := min(len(d.s.Variants), first+1+lookAhead*(d.width()-1))
	busiest := 0
	for _, a := range d.s.Unsettled {
		busiest = max(busiest, a.Request.Data.Rank)
	}
	ahead := map[string]string{}
	for i := first; i < len(d.s.Variants); i++ {
		// Past the last variant with open attempts there is nothing to take back, so look only as far as the free slots reach.
		if i > first && i >= busiest && (i >= end || len(next.wants) >= free) {
			break
		}
		c := d.candidate(i, guess, ahead)
		move := c.step()
		switch {
		case i == first && len(move.drafts) > 0:
			return move.after(d.revoke(c.surplus())...)
		case len(move.drafts) == 0:
			next.wants, next.extras = append(next.wants, move.wants...), append(next.extras, move.extras...)
		}
		next.drafts = append(next.drafts, d.revoke(c.surplus())...)
		if i == len(d.s.Variants)-1 {
			return next
		}
		if c.likelyKeep {
			guess = guess.with(c)
		}
	}
	next.extras = nil // there are later variants for idle slots to work on
	return next
}

// surplus returns the candidate's attempts that are of no more use: those on
// another stack, and all of them once its verdict is known.
func (c *candidate) surplus() []*sharedstate.Attempt {
	var surplus []*sharedstate.Attempt
	for _, a := range c.s.OfVariant(c.name) {
		if !a.Settled() && (c.verdict.Outcome != "" || !slices.Equal(a.Request.Data.Stack, c.stack.names)) {
			surplus = append(surplus, a)
		}
	}
	return surplus
}

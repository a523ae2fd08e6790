package decide

import (
	"slices"

	"gainsay/events"
	"gainsay/internal/verdict/search"
	"gainsay/projections/sharedstate"
)

// maxProbing bounds the probes that run at once, since each is chosen blind to the others.
const maxProbing = 16

// lastFew is how many verdicts back a failure makes the search wary.
const lastFew = 8

// awaitSearch leaves the next word to the search, until it has paused.
func (d decider) awaitSearch() step {
	if d.searching() {
		return step{}
	}
	return done
}

func (d decider) searching() bool {
	return d.plan.Search != nil && d.s.Baseline.Known() && !d.s.SearchPause.Known() && !d.s.WindDown.Known()
}

// finishingSearch holds a first request to stop back, so that what the probes have found can still be proven.
func (d decider) finishingSearch() bool {
	return d.searching() && d.s.Stops == 1 && !slices.ContainsFunc(d.s.Pending(), func(v sharedstate.Variant) bool { return !v.Searched() })
}

// search queues a probe or a proof, or pauses. It waits for every variant that could change the stack.
func (d decider) search() []events.Draft {
	pending := d.s.Pending()
	mayKeep := func(v sharedstate.Variant) bool { return v.Origin() != events.FromProbe }
	if !d.searching() || slices.ContainsFunc(pending, mayKeep) || len(pending) > 0 && (d.free() == 0 || len(pending) >= min(d.width(), maxProbing)) {
		return nil
	}
	if engine := d.s.Best.Engine; engine != d.plan.Server.Baseline.Engine {
		return draft(pause(stopConverged, "A kept variant runs on %s, which the levers are not for.", engine).pause)
	}
	v := d.survey()
	for _, verdict := range d.s.Verdicts[max(0, len(d.s.Verdicts)-lastFew):] {
		if verdict.Data.Outcome == events.Failed {
			v.Setbacks++
		}
	}
	advice := search.Advise(v.Evidence)
	next := v.schedule(advice)
	switch {
	case next.probe != nil:
		return v.queue(events.FromProbe, next.probe, next.answers)
	case len(pending) > 0:
		return nil
	case next.pause != nil:
		return draft(next.pause, v.causes()...)
	}
	return v.queue(events.FromSearch, advice.Best, true)
}

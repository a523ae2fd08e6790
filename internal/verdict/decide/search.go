package decide

import (
	"slices"

	"gainsay/events"
	"gainsay/projections/sharedstate"
)

// maxProbing bounds the probes that run at once, since each is chosen without the results of the others.
const maxProbing = 16

// recentVerdicts is how far back the search counts failed launches, which make it prefer safer probes.
const recentVerdicts = 8

// finishingSearch reports whether a first request to stop has to wait, so that what the probes have found can still be tested.
func (d scheduler) finishingSearch() bool {
	return d.s.Searching() && d.s.Stops == 1 && !slices.ContainsFunc(d.s.Pending(), func(v sharedstate.Variant) bool { return !v.Searched() })
}

// search queues a probe or its best configuration, or pauses. It first waits for every variant that could change the stack.
func (d scheduler) search() []events.Draft {
	pending := d.s.Pending()
	mayKeep := func(v sharedstate.Variant) bool { return v.Origin() != events.FromProbe }
	if !d.s.Searching() || slices.ContainsFunc(pending, mayKeep) || len(pending) > 0 && (d.freeSlots() == 0 || len(pending) >= min(d.slots(), maxProbing)) {
		return nil
	}
	if engine := d.s.Best.Engine; engine != d.plan.Server.Baseline.Engine {
		return draft(pause(events.StopConverged, "A kept variant runs on %s, which the levers are not for.", engine).pause)
	}
	v := d.survey()
	for _, verdict := range d.s.Verdicts[max(0, len(d.s.Verdicts)-recentVerdicts):] {
		if verdict.Data.Outcome == events.Failed {
			v.RecentFailures++
		}
	}
	// A proof or a pause is not taken back, and neither is a probe that takes what the proof would have needed.
	v.Thorough = v.launchesForSearch() < cheapestProof
	advice, next := v.advise()
	if next.probe == nil && len(pending) == 0 && !v.Thorough {
		v.Thorough = true
		advice, next = v.advise()
	}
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

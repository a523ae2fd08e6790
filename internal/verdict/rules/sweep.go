package rules

import (
	"math"

	"gainsay/events"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// SweepFailureLimit is how many sweeps may fail before later cycles go without one.
const SweepFailureLimit = 2

// Sweep is where this cycle's sweep stands. It runs the baseline and the best up a ladder of concurrencies, in one launch each.
type Sweep struct {
	Conclusion []events.Draft
	// Unfinished counts the sides that have not run to an end. ToRequest holds those of them that are not running either, without their loads.
	Unfinished int
	ToRequest  []events.Trial
}

// Sweep returns nil when this cycle needs no sweep, or has had it.
func (r *Rules) Sweep() *Sweep {
	if r.plan.Sweep == nil || r.s.Swept || r.s.SweepFailures >= SweepFailureLimit {
		return nil
	}
	trials := []events.Trial{{Side: events.Anchor, Launch: r.plan.Server.Baseline}}
	if len(r.s.Stack) > 0 {
		trials = append(trials, events.Trial{Side: events.Candidate, Launch: r.s.Best})
	}
	ran, running := map[events.Side]*sharedstate.Attempt{}, map[events.Side]bool{}
	var attempts []*sharedstate.Attempt
	for _, a := range onStack(r.s.OfPurpose(events.ForSweep), r.s.Stack) {
		switch side := a.Trials[0].Side; {
		case a.Cycle != r.s.Cycle:
		case !a.Settled():
			running[side] = true
		case a.Measured() || a.OutOfTime() || a.LaunchFailure(side) != nil:
			ran[side], attempts = a, append(attempts, a)
		}
	}
	if len(ran) == len(trials) {
		return &Sweep{Conclusion: draft(r.compareRungs(ran), evidenceHeads(attempts)...)}
	}
	sweep := &Sweep{Unfinished: len(trials) - len(ran)}
	for _, t := range trials {
		if ran[t.Side] == nil && !running[t.Side] {
			sweep.ToRequest = append(sweep.ToRequest, t)
		}
	}
	return sweep
}

// SkippedSweep is the record of a sweep that a session which is winding down goes without.
func (r *Rules) SkippedSweep() *events.SweepFinished {
	return &events.SweepFinished{Status: events.SweepSkipped, Metric: r.Axis.Metric(), Pairs: []events.Rung{}}
}

func (r *Rules) compareRungs(ran map[events.Side]*sharedstate.Attempt) *events.SweepFinished {
	sweep := &events.SweepFinished{Status: events.SweepFailed, Metric: r.Axis.Metric()}
	read := func(side events.Side, rung int) (reading grading.Reading, value, guard *float64) {
		a := ran[side]
		if a == nil || rung >= len(a.Trials[0].Measured) {
			return reading, nil, nil
		}
		if reading = r.Axis.Read(&a.Trials[0].Launch, a.Trials[0].Measured[rung]); reading.Invalid != "" {
			return reading, nil, nil
		}
		return reading, &reading.Value, reading.Guard
	}
	var best *float64
	for i, concurrency := range r.sweepLadder() {
		rung := events.Rung{Conc: concurrency}
		var base, tuned grading.Reading
		base, rung.BaselineValue, rung.BaselineGuard = read(events.Anchor, i)
		tuned, rung.OptimizedValue, rung.OptimizedGuard = read(events.Candidate, i)
		rung.BaselineMetrics, rung.OptimizedMetrics = base.Metrics, tuned.Metrics
		if rung.BaselineGuard != nil && rung.OptimizedGuard != nil {
			rung.GuardHolds = new(r.Axis.Holds(math.Log(*rung.OptimizedGuard / *rung.BaselineGuard)))
		}
		switch both := rung.BaselineValue != nil && rung.OptimizedValue != nil; {
		case both && r.s.Rules >= 2 && dropsRequests([]grading.Reading{base}, tuned):
		case both:
			sweep.Status, rung.Speedup = events.SweepSucceeded, new(math.Exp(tuned.Score-base.Score))
			if best == nil || *rung.Speedup > *best {
				best, sweep.BestConc, sweep.BestConcGuardHolds = rung.Speedup, &rung.Conc, rung.GuardHolds
			}
		case rung.BaselineValue != nil && len(ran) == 1:
			sweep.Status = events.SweepSucceeded // Nothing was kept, so the baseline's curve is all there is.
		}
		sweep.Pairs = append(sweep.Pairs, rung)
	}
	for _, a := range ran {
		if sweep.Status == events.SweepFailed && a.OutOfTime() {
			sweep.Status = events.SweepSkipped
		}
	}
	return sweep
}

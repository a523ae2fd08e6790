package decide

import (
	"math"
	"slices"

	"gainsay/events"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// sweepFailureLimit is how many sweeps may fail before later cycles skip theirs.
const sweepFailureLimit = 2

// sweep runs the baseline and the best up a ladder of concurrencies, one launch each.
func (d decider) sweep() []events.Draft {
	if d.plan.Sweep == nil || d.s.Swept || d.s.SweepFailures >= sweepFailureLimit {
		return nil
	}
	ladder := slices.Compact(slices.Sorted(slices.Values(d.plan.Sweep.Concurrency)))
	arms := []events.Trial{{Side: events.Anchor, Launch: d.plan.Server.Baseline}}
	if len(d.s.Stack) > 0 {
		arms = append(arms, events.Trial{Side: events.Candidate, Launch: d.s.Best})
	}
	done := map[events.Side]*sharedstate.Attempt{}
	var attempts []*sharedstate.Attempt
	for _, a := range d.s.OfPurpose(events.ForSweep) {
		if side := a.Trials[0].Side; a.Cycle == d.s.Cycle && (a.Measured() || outOfTime(a) || launchFailure(a, side) != nil) {
			done[side], attempts = a, append(attempts, a)
		}
	}
	for i, arm := range arms {
		switch {
		case done[arm.Side] != nil:
		case d.stopped():
			return d.skipSweep("The session was stopped.")
		case !d.fits(d.left(), (len(arms)-i)*len(ladder), false):
			return d.skipSweep("The budget could not pay for it.")
		default:
			arm.Loads = d.loads(ladder, sweepPrompts)
			return d.request(events.ForSweep, nil, d.left(), arm)
		}
	}
	return draft(d.compareArms(ladder, done), evidence(attempts)...)
}

func (d decider) skipSweep(detail string) []events.Draft {
	return draft(&events.SweepFinished{Status: events.SweepSkipped, Detail: detail, Metric: d.axis.Metric(), Pairs: []events.Rung{}})
}

func (d decider) compareArms(ladder []int, arms map[events.Side]*sharedstate.Attempt) *events.SweepFinished {
	sweep := &events.SweepFinished{Status: events.SweepFailed, Metric: d.axis.Metric()}
	read := func(side events.Side, rung int) (r grading.Reading, value, guard *float64) {
		a := arms[side]
		switch {
		case a == nil:
			return r, nil, nil
		case rung >= len(a.Trials[0].Measured):
			if f := a.Failure(); f != nil && sweep.Detail == "" {
				sweep.Detail = "A launch failed: " + describe(f)
			}
			return r, nil, nil
		}
		if r = d.axis.Read(a.Trials[0].Measured[rung]); r.Invalid != "" {
			sweep.Detail = "A rung was invalid: " + r.Invalid
			return r, nil, nil
		}
		if d.axis.Guarded {
			guard = r.Metrics.TotalThroughput
		}
		return r, &r.Value, guard
	}
	var best *float64
	for i, concurrency := range ladder {
		rung := events.Rung{Conc: concurrency}
		var base, tuned grading.Reading
		base, rung.BaselineValue, rung.BaselineGuard = read(events.Anchor, i)
		tuned, rung.OptimizedValue, rung.OptimizedGuard = read(events.Candidate, i)
		rung.BaselineMetrics, rung.OptimizedMetrics = base.Metrics, tuned.Metrics
		if rung.BaselineGuard != nil && rung.OptimizedGuard != nil {
			rung.GuardHolds = new(d.axis.Holds(math.Log(*rung.OptimizedGuard / *rung.BaselineGuard)))
		}
		switch {
		case rung.BaselineValue != nil && rung.OptimizedValue != nil:
			sweep.Status, rung.Speedup = events.SweepSucceeded, new(math.Exp(tuned.Score-base.Score))
			if best == nil || *rung.Speedup > *best {
				best, sweep.BestConc, sweep.BestConcGuardHolds = rung.Speedup, &rung.Conc, rung.GuardHolds
			}
		case rung.BaselineValue != nil && len(arms) == 1:
			sweep.Status = events.SweepSucceeded // nothing was kept, so the baseline's curve is all there is
		}
		sweep.Pairs = append(sweep.Pairs, rung)
	}
	if sweep.Status == events.SweepFailed && (arms[events.Anchor] != nil && outOfTime(arms[events.Anchor]) || arms[events.Candidate] != nil && outOfTime(arms[events.Candidate])) {
		sweep.Status = events.SweepSkipped
	}
	return sweep
}

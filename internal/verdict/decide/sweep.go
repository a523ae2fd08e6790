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
func (d decider) sweep() step {
	if d.plan.Sweep == nil || d.s.Swept || d.s.SweepFailures >= sweepFailureLimit {
		return done
	}
	ladder := slices.Compact(slices.Sorted(slices.Values(d.plan.Sweep.Concurrency)))
	arms := []events.Trial{{Side: events.Anchor, Launch: d.plan.Server.Baseline}}
	if len(d.s.Stack) > 0 {
		arms = append(arms, events.Trial{Side: events.Candidate, Launch: d.s.Best})
	}
	ran, running := map[events.Side]*sharedstate.Attempt{}, map[events.Side]bool{}
	var attempts []*sharedstate.Attempt
	for _, a := range d.s.OfPurpose(events.ForSweep) {
		switch side := a.Trials[0].Side; {
		case a.Cycle != d.s.Cycle || !slices.Equal(a.Request.Data.Stack, d.s.Stack):
		case !a.Settled():
			running[side] = true
		case a.Measured() || outOfTime(a) || launchFailure(a, side) != nil:
			ran[side], attempts = a, append(attempts, a)
		}
	}
	switch {
	case len(ran) == len(arms):
		return record(d.compareArms(ladder, ran), evidence(attempts)...)
	case d.stopped() && !d.plan.AwaitProposals: // a stop is how such a session ends
		return d.skipSweep("The session was stopped.")
	case !d.left().fits((len(arms)-len(ran))*len(ladder), false):
		return d.outOfBudget(d.skipSweep("The budget could not pay for it."))
	}
	var next step
	for _, arm := range arms {
		if ran[arm.Side] == nil && !running[arm.Side] {
			arm.Loads = d.loads(arm.Launch, ladder, sweepPrompts)
			next.wants = append(next.wants, &events.TrialRequested{Purpose: events.ForSweep, Stack: d.s.Stack, Trials: []events.Trial{arm}, TimeLimit: d.timeLeft()})
		}
	}
	return next
}

func (d decider) skipSweep(detail string) step {
	skipped := &events.SweepFinished{Status: events.SweepSkipped, Detail: detail, Metric: d.axis.Metric(), Pairs: []events.Rung{}}
	return record(skipped).after(d.revoke(d.s.Unsettled)...)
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
		if r = d.axis.Read(&a.Trials[0].Launch, a.Trials[0].Measured[rung]); r.Invalid != "" {
			sweep.Detail = "A rung was invalid: " + r.Invalid
			return r, nil, nil
		}
		return r, &r.Value, r.Guard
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
	for _, a := range arms {
		if sweep.Status == events.SweepFailed && outOfTime(a) {
			sweep.Status = events.SweepSkipped
		}
	}
	return sweep
}

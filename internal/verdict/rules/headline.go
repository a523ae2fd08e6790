package rules

import (
	"math"
	"slices"

	"gainsay/events"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/evidence"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// mayShortenValidation reports whether the headline may rest on fewer than four fresh pairs.
// A deployment is sized from the validation's launches, so a session that seeks the capacity takes them all.
func (r *Rules) mayShortenValidation() bool {
	return r.s.Rules >= 2 && !r.plan.SeeksCapacity() && !r.plan.ComparesRunning()
}

// onlyKeep returns the verdict behind a stack of one variant.
func (r *Rules) onlyKeep() (kept evidence.Fact[events.VerdictReached], ok bool) {
	i := slices.IndexFunc(r.s.Verdicts, func(v evidence.Fact[events.VerdictReached]) bool {
		return slices.Equal(r.s.Stack, []string{v.Data.Variant})
	})
	if i < 0 {
		return kept, false
	}
	return r.s.Verdicts[i], true
}

// reusablePairs returns the pairs that compared the stack with the baseline, if it is one variant and all of them went into its proof.
func (r *Rules) reusablePairs() (pairs []pair) {
	kept, ok := r.onlyKeep()
	if !ok || kept.Data.Reason != events.GainProven || kept.Data.DegradeReason != nil {
		return nil
	}
	// Without the second test the screen may have disagreed, as it does when a cache outlives a launch. Only fresh prompts show that.
	if test := kept.Data.Test; test == nil || test.SetAside != nil || test.OwnSpread == nil {
		return nil
	}
	for _, a := range onStack(r.s.OfVariant(kept.Data.Variant), nil) {
		if a.Request.Data.Purpose != events.ForPair || !a.Measured() || len(pairs) == kept.Data.Pairs {
			continue
		}
		if p := readPair(r.Axis, a); r.counts(p) {
			pairs = append(pairs, p)
		}
	}
	return pairs
}

// logOf reads the logarithm of some figure of a launch, if it has it.
type logOf func(grading.Reading) (float64, bool)

func objectiveOf(r grading.Reading) (float64, bool) { return r.Score, !r.NoRate }

func metricOf(key string) logOf {
	return func(r grading.Reading) (float64, bool) {
		value := r.Figure(r.Rung, key)
		return math.Log(value), value > 0
	}
}

// sides estimates the noise of a figure in the baseline and in the stack, from all of their launches.
// The fresh pairs sent other prompts, so they have a mean of their own.
func (r *Rules) sides(figure logOf, fresh []pair) stats.Sides {
	noise := func(earlier []*evidence.Trial, now []grading.Reading) stats.Noise {
		var series [2][]float64
		for i, readings := range [][]grading.Reading{ReadValid(r.Axis, earlier), now} {
			for _, reading := range readings {
				if value, ok := figure(reading); ok {
					series[i] = append(series[i], value)
				}
			}
		}
		return stats.EstimateNoise(series[:])
	}
	past := r.History()
	anchors, best := sides(fresh)
	return stats.Sides{
		Anchor:    noise(r.history(min(r.firstKeep()+1, len(r.s.Verdicts)), nil, math.MaxInt).Anchors(), anchors),
		Candidate: noise(append(past.lastKeptScreen(), past.Anchors()...), best),
	}
}

// firstKeep is the index of the last variant that was measured against the baseline.
func (r *Rules) firstKeep() int {
	return slices.IndexFunc(r.s.Variants, func(v sharedstate.Variant) bool { return len(r.s.Stack) > 0 && v.Name == r.s.Stack[0] })
}

// headline compares the stack with the baseline on pairs, of which those in fresh are the validation's own.
// A few pairs show their spread poorly, so those take it from every launch of each side.
func (r *Rules) headline(pairs, fresh []pair) *events.ValidationFinished {
	if !r.mayShortenValidation() || len(fresh) >= stats.FullValidation || !r.sides(objectiveOf, fresh).Known() {
		return compareWithBaseline(r.s, r.Axis, r.s.Stack, pairs, nil)
	}
	return compareWithBaseline(r.s, r.Axis, r.s.Stack, pairs, func(figure logOf) stats.Sides { return r.sides(figure, fresh) })
}

func (r *Rules) reusedHeadline() *events.ValidationFinished {
	finished := r.headline(r.reusablePairs(), nil)
	finished.Reused = true
	return finished
}

// compareWithBaseline gives the pairs' gain and figures. Their intervals rest on the pairs' own spread, unless noise is given.
func compareWithBaseline(s *sharedstate.State, axis grading.Axis, stack []string, pairs []pair, noise func(logOf) stats.Sides) *events.ValidationFinished {
	anchors, best := sides(pairs)
	v := &events.ValidationFinished{Stack: stack, LogRatios: logRatios(pairs), BaselineMetrics: median(anchors)}
	v.Pairs, v.Metrics = len(pairs), median(best)
	if len(pairs) < FewestPairs {
		return v
	}
	interval := func(figure logOf, ratios []float64) (gain, low, high float64) {
		switch {
		case s.Plan().ComparesRunning():
			return stats.RoundsInterval(ratios)
		case noise != nil && len(ratios) >= FewestPairs:
			return noise(figure).Interval(ratios)
		}
		return stats.Interval(ratios)
	}
	if s.Rules >= 2 {
		v.Figures = sideBySide(s.Baseline.Data.Metrics, pairs, func(metric series) (change, low, high float64) {
			return interval(metricOf(metric.key), metric.ratios)
		})
	}
	gain, low, high := interval(objectiveOf, v.LogRatios)
	v.GradedOn, v.GainPct, v.GainIntervalPct, v.Confirmed = &axis.Objective, finite(pct(gain)), intervalPct(low, high), low > 0
	if anyWithoutRate(anchors, best) {
		v.GainPct, v.GainIntervalPct, v.Confirmed = nil, nil, !anyWithoutRate(best) && (v.Confirmed || onlyCandidateMeetsLimits(pairs))
	}
	return v
}

package rules

import (
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/load/metrics"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/grading"
)

// guardsShare is the part of false_keep_rate that all the guards together may spend on refusing a variant wrongly.
const guardsShare = 0.5

// mostPairsForNearGuard is up to how many pairs of launches a KEEP waits for a guard that is close to its share, which no number may settle.
const mostPairsForNearGuard = 24

// percentiles lists the median, and the highest percentile that has a request beyond it in a measurement like this one.
func percentiles(m *events.Metrics) []string {
	switch n := ptr.Value(ptr.Value(m).Completed); {
	case n >= 100:
		return []string{"_p50_ms", "_p99_ms"}
	case n >= 10:
		return []string{"_p50_ms", "_p90_ms"}
	}
	return []string{"_p50_ms"}
}

// Guards returns the per cent by which each guarded metric may worsen, given a measurement of the baseline.
// A default guard is never tighter than one that the plan puts on the same latency.
func Guards(g events.Grading, baseline *events.Metrics) map[string]float64 {
	if g.LatencyGuardPct == nil {
		return g.Guards
	}
	all := map[string]float64{}
	for _, latency := range []string{"ttft", "tpot"} {
		share := *g.LatencyGuardPct
		for key, given := range g.Guards {
			if strings.HasPrefix(key, latency) {
				share = max(share, given)
			}
		}
		for _, percentile := range percentiles(baseline) {
			all[latency+percentile] = share
		}
	}
	maps.Copy(all, g.Guards)
	return all
}

// SideBySide lists the metrics that every comparison shows, given a measurement of the baseline.
func SideBySide(baseline *events.Metrics) []string {
	keys := []string{metrics.OutputThroughput}
	for _, latency := range []string{"ttft", "tpot", "e2el"} {
		for _, percentile := range percentiles(baseline) {
			keys = append(keys, latency+percentile)
		}
	}
	return keys
}

// series holds the logarithms of one metric, from the pairs that have it on both sides.
type series struct {
	key             string
	anchors, ratios []float64
	// counts says for each pair how many entries there are up to it.
	counts []int
}

// first returns the series of that many pairs, from 1.
func (s series) first(pairs int) series {
	n := s.counts[pairs-1]
	return series{s.key, s.anchors[:n], s.ratios[:n], s.counts[:pairs]}
}

// seriesOf reads a metric from the pairs. On a ladder it takes the lighter of the two sides' rungs, so that the load is the same.
func seriesOf(key string, pairs []pair, perGPU bool) series {
	s := series{key, make([]float64, 0, len(pairs)), make([]float64, 0, len(pairs)), make([]int, len(pairs))}
	read := func(r *grading.Reading, rung int) float64 {
		value := r.Figure(rung, key)
		if perGPU && strings.HasSuffix(key, "put") {
			value /= float64(ptr.Or(r.Launch.GPUs, 1))
		}
		return value
	}
	for i := range pairs {
		p := &pairs[i]
		rung := min(p.anchor.Rung, p.candidate.Rung)
		if anchor, own := read(&p.anchor, rung), read(&p.candidate, rung); anchor > 0 && own > 0 {
			s.anchors, s.ratios = append(s.anchors, math.Log(anchor)), append(s.ratios, math.Log(own/anchor))
		}
		s.counts[i] = len(s.ratios)
	}
	return s
}

// figure describes the series, given its estimated log ratio and the bounds of that.
func (s series) figure(change, low, high float64) events.Figure {
	if len(s.ratios) == 0 {
		return events.Figure{Metric: s.key}
	}
	anchor := stat.Mean(s.anchors, nil)
	return events.Figure{
		Metric: s.key, Anchor: finite(math.Exp(anchor)), Candidate: finite(math.Exp(anchor + change)),
		ChangePct: finite(pct(change)), IntervalPct: intervalPct(low, high),
	}
}

// sideBySide sets the main metrics of the pairs beside each other. bound gives the estimate of a series.
func sideBySide(baseline *events.Metrics, pairs []pair, bound func(series) (change, low, high float64)) (figures []events.Figure) {
	if len(pairs) == 0 {
		return nil
	}
	for _, key := range SideBySide(baseline) {
		s := seriesOf(key, pairs, false)
		figures = append(figures, s.figure(bound(s)))
	}
	return figures
}

// estimate bounds a metric at the looks of a test. Pairs of launches borrow the metric's own earlier noise.
func (c *Candidate) estimate(test stats.Test, s series) stats.Estimate {
	if test.Rounds || len(s.ratios) == 0 {
		return test.Estimate(s.ratios, stats.Noise{})
	}
	noise, known := c.noises[s.key]
	if !known {
		noise = c.past.noise(c.Axis, metricOf(s.key))
		c.noises[s.key] = noise
	}
	return test.Estimate(s.ratios, noise)
}

// guard is one guarded metric after some pairs.
type guard struct {
	series
	stats.Estimate
	maxWorsePct float64
	// worsening is the estimate, signed so that more is worse, and limit the most that it may be.
	worsening stats.Estimate
	limit     float64
	// required says that the plan names it, so that it may not go unmeasured.
	required bool
}

type guards []guard

// guards tests each guarded metric on the first of the candidate's pairs. They share their error rate equally.
func (c *Candidate) guards(pairs []pair) (all guards) {
	if c.Axis.Capacity() && anyWithoutRate(sides(pairs)) {
		return nil // There is no rate at which to compare them.
	}
	g := c.plan.Grading
	shares := Guards(g, c.s.Baseline.Data.Metrics)
	test := c.test()
	test.Alpha = guardsShare * g.FalseKeepRate / float64(max(len(shares), 1))
	for i, key := range slices.Sorted(maps.Keys(shares)) {
		if i == len(c.guarded) {
			c.guarded = append(c.guarded, seriesOf(key, c.pairs, g.PerGPU))
		}
		one := guard{series: c.guarded[i].first(len(pairs)), maxWorsePct: shares[key], limit: LogRatio(shares[key])}
		_, one.required = g.Guards[key]
		one.Estimate = c.estimate(test, one.series)
		if one.worsening = one.Estimate; !metrics.LowerIsBetter(key) {
			one.worsening, one.limit = one.Negated(), -LogRatio(-shares[key])
		}
		all = append(all, one)
	}
	return all
}

func (g guard) measured() bool { return len(g.ratios) > 0 }

func (all guards) exceeded() bool {
	return slices.ContainsFunc(all, func(g guard) bool { return g.worsening.Exceeds(g.limit) })
}

// unproven reports whether some guard allows no KEEP on these pairs, although it is not proven to be exceeded.
func (all guards) unproven() bool {
	return slices.ContainsFunc(all, func(g guard) bool { return (g.measured() || g.required) && g.worsening.Alarming(g.limit) })
}

// near reports whether some guard is worth another pair.
func (all guards) near() bool {
	return slices.ContainsFunc(all, func(g guard) bool { return g.measured() && g.worsening.Near(g.limit) })
}

func (all guards) findings() (findings []events.GuardFinding) {
	for _, g := range all {
		status := events.GuardHeld
		switch {
		case !g.measured():
			status = events.GuardUnmeasured
		case g.worsening.Exceeds(g.limit):
			status = events.GuardBroken
		case g.worsening.Mean > g.limit, g.worsening.Alarming(g.limit):
			status = events.GuardOpen
		}
		findings = append(findings, events.GuardFinding{Figure: g.figure(g.Mean, g.Low, g.High), MaxWorsePct: g.maxWorsePct, Status: status})
	}
	return findings
}

// applyGuards refuses a candidate that exceeds a guard, unless the ruling already says that it is worse in another way.
// It holds a KEEP back while a guard is in doubt and more pairs can be had.
func (c *Candidate) applyGuards(result ruling, all guards, pairs int) ruling {
	last := c.test().IsLast(pairs)
	outOfTime := c.s.WindDown.Known() && len(c.pairs) < pairs+c.test().Step()
	switch {
	case all.exceeded() && (result.outcome == "" || result.outcome == events.Keep || result.reason == events.GainUnproven):
		return ruling{events.Revert, events.GuardExceeded}
	case result.outcome != events.Keep:
	case all.unproven() && last:
		return ruling{events.Revert, events.GuardUnproven}
	case all.unproven(), !last && !outOfTime && all.near() && (pairs < mostPairsForNearGuard || c.plan.ComparesRunning()):
		return ruling{}
	}
	return result
}

// describe writes the metrics and the guards of the pairs behind a verdict into it.
func (c *Candidate) describe() {
	v := c.Verdict
	if c.s.Rules < 2 || v.Pairs == 0 || v.GainPct == nil {
		return
	}
	pairs := c.pairs[:min(v.Pairs, len(c.pairs))]
	v.Guards = c.guards(pairs).findings()
	if v.Figures == nil {
		v.Figures = sideBySide(c.s.Baseline.Data.Metrics, pairs, func(s series) (change, low, high float64) {
			e := c.estimate(c.test(), s)
			return e.Mean, e.Low, e.High
		})
	}
}

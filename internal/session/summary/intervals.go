package summary

import (
	"math"
	"slices"

	"gainsay/events"
	"gainsay/internal/load/metrics"
)

// WhichInterval tells a KEEP's interval from the headline's. It is empty unless the session shows both.
func (s *Document) WhichInterval() string {
	headline := s.Validation.GainIntervalPct
	differs := func(v Verdict) bool {
		return v.Outcome == events.Keep && v.GainIntervalPct != nil && *v.GainIntervalPct != *headline
	}
	if headline == nil || s.Imported != nil || !slices.ContainsFunc(s.Verdicts, differs) {
		return ""
	}
	const stricter = "A verdict's interval comes from the stricter test that decided it, which has to hold wherever it stops."
	if s.Validation.Reused {
		return stricter + " Quote the headline's 95% interval, which also draws on the session's other launches."
	}
	return stricter + " The headline's is a 95% interval."
}

// changeOf turns a gain into the change of its metric. A latency that gains 100 % has fallen by 50 %.
func changeOf(metric string, gainPct float64) float64 {
	if metrics.LowerIsBetter(metric) {
		return 100 * (100/(100+gainPct) - 1)
	}
	return gainPct
}

// gradedIndex finds the figure that states the comparison's gain, or returns -1. A gain that is counted per GPU, or without an outlier, has none.
func gradedIndex(c events.Comparison) int {
	const rounding = 1e-6
	if c.GradedOn == nil || c.GainPct == nil {
		return -1
	}
	return slices.IndexFunc(c.Figures, func(f events.Figure) bool {
		return f.Metric == *c.GradedOn && f.ChangePct != nil && math.Abs(*f.ChangePct-changeOf(f.Metric, *c.GainPct)) < rounding
	})
}

// Sides returns the two values of a metric whose ratio is the comparison's gain. They are nil if the gain is of something else.
func Sides(c events.Comparison, metric string) (anchor, candidate *float64) {
	if i := gradedIndex(c); i >= 0 && c.Figures[i].Metric == metric {
		return c.Figures[i].Anchor, c.Figures[i].Candidate
	}
	return nil, nil
}

// ShownFigures returns the verdict's figures, with the interval that decided on the graded metric.
// That metric's own interval can be narrower, and would then seem to rule out a loss that the verdict does not.
func (v Verdict) ShownFigures() []events.Figure {
	i := gradedIndex(v.Comparison)
	if i < 0 || v.GainIntervalPct == nil || v.GainIntervalPct[0] <= -100 {
		return v.Figures
	}
	figures := slices.Clone(v.Figures)
	a, b := changeOf(*v.GradedOn, v.GainIntervalPct[0]), changeOf(*v.GradedOn, v.GainIntervalPct[1])
	figures[i].IntervalPct = &[2]float64{min(a, b), max(a, b)}
	return figures
}

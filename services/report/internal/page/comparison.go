package page

import (
	"fmt"
	"math"
	"slices"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/load/metrics"
	"gainsay/internal/session/summary"
	"gainsay/services/report/internal/plot"
)

// maxComparisons bounds the variants of a regression test that are set beside the baseline.
const maxComparisons = 4

// comparison sets the main figures of two sides next to each other. Candidate is empty when there is only the baseline.
type comparison struct {
	Anchor, Candidate string
	Figures, Guards   []figureRow
	Caption, Fidelity string
	// Bare says that its changes have no intervals, as under version 1 of the rules.
	Bare bool
}

type figureRow struct {
	Name, Unit, Tone                    string
	Anchor, Candidate, Change, Interval string
	// Bound is by how much a guard lets it worsen, and Status what was found.
	Bound, Status string
	Zero          plot.Percent
	Whisker       *plot.Whisker
	Band          *plot.Span
}

// comparisons returns the tables that go under the headline, with those that decide the result first.
func (b *builder) comparisons() (all []*comparison) {
	p := b.page
	tables := p.SideBySide()
	if p.Sizing != nil && p.Mode != events.ModeRegression {
		return nil // The two sides were measured at different rates.
	}
	for _, v := range p.Weightiest() {
		if c := p.comparisonOf(v, tables); c != nil && len(all) < maxComparisons {
			all = append(all, c)
		}
	}
	if all != nil || len(tables) == 0 {
		return all
	}
	c := p.compared(tables[0], p.Validation.Figures, nil, false)
	if c.Candidate != "" {
		c.Candidate = "Recipe"
	}
	return []*comparison{c}
}

// comparisonOf returns nil unless one of the tables is about the verdict.
func (p *sessionPage) comparisonOf(v summary.Verdict, tables []summary.SideBySide) *comparison {
	i := slices.IndexFunc(tables, func(t summary.SideBySide) bool { return t.Candidate == v.Variant })
	if i < 0 || p.Validation.Metrics != nil {
		return nil
	}
	c := p.compared(tables[i], v.ShownFigures(), v.Guards, v.Regression() == summary.Regressed)
	if v.Fidelity != nil {
		c.Fidelity = fidelityWords(v.Fidelity, p.Fidelity)
	} else if p.Fidelity != nil && !v.AccuracyChecked {
		c.Fidelity = "The replies were not compared."
	}
	return c
}

// compared draws a table's figures and the guards over one axis. A proven loss is drawn as a failure only if it was refused.
func (p *sessionPage) compared(table summary.SideBySide, figures []events.Figure, guards []events.GuardFinding, refused bool) *comparison {
	c := &comparison{Anchor: table.Anchor, Candidate: table.Candidate, Caption: "From " + table.Title + ".", Bare: len(figures)+len(guards) == 0}
	if c.Anchor == summary.BaselineName {
		c.Anchor = p.Words.Baseline
	}
	if figures != nil {
		c.Caption += " Each change has its interval, and lower is better for a latency."
	} else if table.Candidate != "" {
		c.Caption += " Each change is between the two sides’ medians, so it can differ from the gain over the pairs."
	}
	reach := 5.0
	for _, f := range figures {
		reach = max(reach, 1.3*math.Abs(ptr.Value(f.ChangePct)))
	}
	for _, g := range guards {
		reach = max(reach, 1.5*g.MaxWorsePct, 1.3*math.Abs(ptr.Value(g.ChangePct)))
	}
	// One huge change runs off the axis, so that the others can still be read.
	scale := plot.Linear(-min(reach, 100), min(reach, 100))
	for _, r := range table.Rows {
		row := figureRowOf(events.Figure{Metric: r.Metric}, scale)
		if i := slices.IndexFunc(figures, func(f events.Figure) bool { return f.Metric == r.Metric }); i >= 0 {
			row = figureRowOf(figures[i], scale)
		}
		row.Anchor, row.Candidate, row.Change = wording.Grouped(r.Anchor), wording.Grouped(r.Candidate), r.Change
		switch {
		case r.Better:
			row.Tone = good
		case r.Worse && refused:
			row.Tone = bad
		case r.Worse:
			row.Tone = warn
		}
		c.Figures = append(c.Figures, row)
	}
	for _, g := range guards {
		row, bound := figureRowOf(g.Figure, scale), g.MaxWorsePct
		if !metrics.LowerIsBetter(g.Metric) {
			bound = -bound
		}
		row.Bound, row.Status, row.Band = fmt.Sprintf("%+g%%", bound), summary.GuardResult(g), new(scale.Span(0, bound))
		if row.Status != summary.GuardEstimated {
			row.Tone = map[events.GuardStatus]string{events.GuardHeld: good, events.GuardBroken: bad, events.GuardOpen: warn, events.GuardUnmeasured: plain}[g.Status]
		}
		c.Guards = append(c.Guards, row)
	}
	if c.Guards != nil {
		c.Caption += " The guards share one error rate, so their intervals can be wider."
	}
	return c
}

func figureRowOf(f events.Figure, scale plot.Scale) figureRow {
	row := figureRow{
		Name: capital(summary.ShortName(f.Metric)), Unit: summary.MeasureOf(f.Metric).Unit, Tone: plain, Zero: scale.At(0),
		Anchor: figure(f.Anchor), Candidate: figure(f.Candidate), Change: wording.Gain(f.ChangePct), Interval: wording.Interval(f.IntervalPct),
	}
	if f.ChangePct != nil {
		row.Whisker = scale.Whisker(*f.ChangePct, f.IntervalPct)
	}
	return row
}

// lines writes the comparison as plain text. It may be nil.
func (c *comparison) lines() (all []string) {
	if c == nil {
		return nil
	}
	for _, r := range slices.Concat(c.Figures, c.Guards) {
		line := fmt.Sprintf("%s: %s to %s %s, %s (%s)", r.Name, r.Anchor, r.Candidate, r.Unit, r.Change, r.Interval)
		if r.Status != "" {
			line += fmt.Sprintf("; guard at %s %s", r.Bound, r.Status)
		}
		all = append(all, line)
	}
	if c.Fidelity != "" {
		all = append(all, "Fidelity: "+c.Fidelity)
	}
	return all
}

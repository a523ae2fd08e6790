package page

import (
	"cmp"
	"fmt"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
	"gainsay/services/report/internal/plot"
)

// searchSection is the section about the search.
type searchSection struct {
	Lede   string
	Chart  *plot.Chart
	Probes []probeRow
}

type probeRow struct {
	Name, Anchor, Settings, Finding, Tone string
	// Gain is against the stack that it was tried on, and Total against the baseline.
	Gain, Total *float64
}

// The series of the search's chart.
const (
	bestSoFar = iota
	usableProbes
	unusableProbes
	keptProofs
)

func searchOf(s *summary.Document) *searchSection {
	if s.Search == nil {
		return nil
	}
	out := &searchSection{Lede: s.Search.Describe("")}

	series := []plot.Series{
		bestSoFar:      {Name: "Best so far", Class: "baseline"},
		usableProbes:   {Name: "Probe", Class: "running", Marked: true, Scattered: true},
		unusableProbes: {Name: "Unusable", Class: bad, Marked: true, Scattered: true},
		keptProofs:     {Name: "Kept", Class: good, Marked: true, Scattered: true},
	}
	add := func(to int, p plot.Point) { series[to].Points = append(series[to].Points, p) }
	var failed []plot.Point
	stack, best := 0.0, 0.0
	for i, v := range s.Verdicts {
		var total *float64
		if v.GainPct != nil {
			total = new(compound(stack, *v.GainPct))
		}
		point := plot.Point{X: float64(len(out.Probes) + 1), Y: *cmp.Or(total, new(0.0)), Href: "#" + verdictAnchor(i)}
		if v.Outcome == events.Keep && total != nil {
			stack, best = *total, max(best, *total)
			if point.X--; len(out.Probes) > 0 {
				point.X += 0.5
			}
			point.Title = fmt.Sprintf("%s was kept: %s", v.Variant, wording.Gain(total))
			add(keptProofs, point)
		}
		if v.Origin != events.FromProbe {
			continue
		}
		row := probeRow{Name: v.Variant, Anchor: verdictAnchor(i), Settings: v.Note, Gain: v.GainPct, Total: total}
		point.Title = fmt.Sprintf("%s, %s: %s", v.Variant, wording.Gain(total), v.Note)
		switch {
		case v.Outcome == events.Skipped:
			row.Finding, row.Tone = "not run", plain
		case summary.IsSetback(v.Reason) || total == nil:
			row.Finding, row.Tone, point.Title = summary.ReasonWords(v.Reason), bad, fmt.Sprintf("%s, %s: %s", v.Variant, summary.ReasonWords(v.Reason), v.Note)
			if total == nil {
				failed = append(failed, point)
			} else {
				add(unusableProbes, point)
			}
		default:
			add(usableProbes, point)
			add(bestSoFar, plot.Point{X: point.X, Y: best})
			best = max(best, *total)
		}
		add(bestSoFar, plot.Point{X: point.X, Y: best})
		out.Probes = append(out.Probes, row)
	}
	if len(out.Probes) > 0 {
		out.Chart = searchChart(series, failed, len(out.Probes))
	}
	return out
}

// searchChart puts the probes that measured nothing on a row of their own, below every gain.
func searchChart(series []plot.Series, failed []plot.Point, probes int) *plot.Chart {
	chart := &plot.Chart{Title: "Every probe, in order", XLabel: "Probe", YLabel: "Gain over the baseline", Series: series}
	_, gains := chart.Values()
	gains = append(gains, 0, 5)
	y := plot.Linear(gains...)
	if len(failed) > 0 {
		y = plot.Linear(append(gains, 2*y.Ticks[0].Value-y.Ticks[1].Value)...)
	}
	y.Ticks = newGainAxis(y).Ticks
	for _, p := range failed {
		p.Y, y.Ticks[0].Label = y.Ticks[0].Value, "failed"
		series[unusableProbes].Points = append(series[unusableProbes].Points, p)
	}
	return chart.Layout(plot.Linear(0, 5, float64(probes)+0.5), y)
}

func compound(firstPct, secondPct float64) float64 { return (100+firstPct)*(1+secondPct/100) - 100 }

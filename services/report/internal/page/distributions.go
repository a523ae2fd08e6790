package page

import (
	"fmt"
	"slices"
	"strconv"

	"gainsay/events"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/session/summary"
	"gainsay/projections/sharedstate"
	"gainsay/services/report/internal/dossier"
	"gainsay/services/report/internal/plot"
)

// maxLaunches bounds the points of the plot of launches.
const maxLaunches = 600

// launches plots every launch in order, which shows the baseline's noise and any drift.
func (b *builder) launches() *plot.Chart {
	m, words := summary.MeasureOf(axisOf(&b.View).Metric()), b.page.Words
	chart := &plot.Chart{
		Title: "Every " + words.Trial + ", in order", XLabel: capital(words.Trial), YLabel: capital(m.Name) + perGPU(b.State.Plan()) + ", " + m.Unit,
		Series: []plot.Series{{Name: "Other", Class: "other"}, {Name: words.Baseline, Class: "baseline"}, {Name: "Recipe", Class: "best"}},
	}
	best := b.State.Best
	if tried := b.page.Weightiest(); b.page.Mode == events.ModeRegression && len(tried) > 0 && tried[0].Launch != nil {
		best, chart.Series[2] = *tried[0].Launch, plot.Series{Name: tried[0].Variant, Class: "candidate"}
	}
	server := b.State.Plan().Server
	series := map[string]int{recipe.Fingerprint(server, best): 2}
	series[recipe.Fingerprint(server, server.Baseline)] = 1
	n := 0
	for _, a := range b.State.Attempts {
		if !a.Measured() || a.Request.Data.Purpose == events.ForSweep || a.Request.Data.Purpose == events.ForReplicas {
			continue
		}
		for i := range a.Trials {
			t := &a.Trials[i]
			value := b.objectiveOf(t)
			if value == nil || n == maxLaunches {
				continue
			}
			n++
			s := &chart.Series[series[recipe.Fingerprint(server, t.Launch)]]
			name := s.Name
			if variant := a.Request.Data.Variant; variant != nil {
				name = *variant + ", " + string(t.Side)
			}
			s.Marked, s.Scattered = true, true
			s.Points = append(s.Points, plot.Point{X: float64(n), Y: *value, Href: "#" + trialAnchor(a, i), Title: fmt.Sprintf("%s: %s %s", name, figure(value), m.Unit)})
		}
	}
	if n < 2 {
		return nil
	} else if n == maxLaunches {
		chart.Title = fmt.Sprintf("The first %s, in order", count(n, words.Trial))
	}
	xs, ys := chart.Values()
	return chart.Layout(plot.Linear(append(xs, 0, 5)...), plot.Linear(ys...))
}

// latency holds the charts that compare the baseline's request latencies with the recipe's.
type latency struct {
	Charts []*plot.Chart
	// Source says which requests, and Link leads to them.
	Source, Link string
}

func (b *builder) latency() *latency {
	attempts, l := b.comparable()
	var sides [2]dossier.Load
	for _, a := range attempts {
		for i, t := range a.Trials {
			// When a launch is measured at several concurrencies, only the first is the same in every launch.
			kept, side := b.Load(dossier.LoadKey{Attempt: a.Request.Data.Attempt, Trial: i}), &sides[0]
			if t.Side == events.Candidate {
				side = &sides[1]
			}
			side.TTFT.Merge(kept.TTFT)
			side.TPOT.Merge(kept.TPOT)
			side.E2EL.Merge(kept.E2EL)
		}
	}
	other, class := "Recipe", "best"
	if len(attempts) > 0 && attempts[0].Request.Data.Variant != nil && !b.reusesPairs() {
		other, class = *attempts[0].Request.Data.Variant, "candidate"
	}
	for _, c := range []struct {
		title          string
		baseline, best dossier.Histogram
	}{
		{"Time to first token", sides[0].TTFT, sides[1].TTFT},
		{"Time per output token", sides[0].TPOT, sides[1].TPOT},
		{"Time to a whole reply", sides[0].E2EL, sides[1].E2EL},
	} {
		chart := &plot.Chart{Title: c.title, XLabel: "ms", YLabel: "% of requests within", Series: []plot.Series{
			{Name: b.page.Words.Baseline, Class: "baseline", Points: cumulative(c.baseline)},
			{Name: other, Class: class, Points: cumulative(c.best)},
		}}
		xs, _ := chart.Values()
		x := plot.LinearOrLog(xs...)
		if x.Logarithmic() {
			chart.XLabel = "ms, log scale"
		}
		if chart.Layout(x, plot.Linear(0, 100)) != nil {
			l.Charts = append(l.Charts, chart)
		}
	}
	if len(l.Charts) == 0 {
		return nil
	}
	l.Source = count(sides[0].E2EL.Count+sides[1].E2EL.Count, "request") + " of " + l.Source
	if axisOf(&b.View).Ladder() {
		l.Source += ", at the lightest load"
	} else if b.page.Sizing != nil {
		l.Source += ", at a load near each launch’s own capacity"
	}
	return l
}

// comparable picks the attempts whose sides are the baseline and the best.
func (b *builder) comparable() ([]*sharedstate.Attempt, *latency) {
	measured := func(all []*sharedstate.Attempt, purpose events.Purpose) []*sharedstate.Attempt {
		return slices.DeleteFunc(slices.Clone(all), func(a *sharedstate.Attempt) bool {
			return !a.Measured() || a.Request.Data.Purpose != purpose ||
				purpose == events.ForValidation && !slices.Equal(a.Request.Data.Stack, b.State.Stack)
		})
	}
	if pairs := measured(b.State.OfPurpose(events.ForValidation), events.ForValidation); len(pairs) > 0 {
		return pairs, &latency{Source: "the validation", Link: "#validation"}
	}
	if b.page.Mode == events.ModeRegression || b.State.Plan().Rerun != nil || b.reusesPairs() {
		for _, v := range b.page.Weightiest() {
			if pairs := measured(b.State.OfVariant(v.Variant), events.ForPair); len(pairs) > 0 {
				return pairs, &latency{Source: "the pairs with " + v.Variant, Link: verdictLink(b.page.Document, v.Variant)}
			}
		}
	}
	return measured(b.State.OfPurpose(events.ForBaseline), events.ForBaseline), &latency{Source: "the baseline", Link: "#baseline"}
}

// cumulative draws a cumulative distribution as steps. It keeps about a hundred of them, always including the last.
func cumulative(h dossier.Histogram) []plot.Point {
	var points []plot.Point
	steps, drawn := h.Cumulative(), 0.0
	for i, s := range steps {
		if i == 0 || i == len(steps)-1 || s.Share-drawn >= 0.01 || s.MS > 1.1*points[len(points)-1].X {
			points = append(points, plot.Point{X: s.MS, Y: 100 * drawn}, plot.Point{X: s.MS, Y: 100 * s.Share})
			drawn = s.Share
		}
	}
	return points
}

// frontierOf plots total output throughput against one user's tokens per second, at each concurrency of a sweep.
func frontierOf(sweep *events.SweepFinished, href string) *plot.Chart {
	if sweep == nil {
		return nil
	}
	baseline := plot.Series{Name: "Baseline", Class: "baseline", Marked: true}
	best := plot.Series{Name: "Recipe", Class: "best", Marked: true}
	add := func(s *plot.Series, concurrency int, m *events.Metrics) {
		if m == nil || !m.Valid || m.OutputThroughput == nil || m.E2ENormIntvtyP90 == nil {
			return
		}
		s.Points = append(s.Points, plot.Point{
			X: *m.E2ENormIntvtyP90, Y: *m.OutputThroughput, Label: strconv.Itoa(concurrency), Href: href,
			Title: fmt.Sprintf("%s at concurrency %d: %s tokens/s in all, %s a user", s.Name, concurrency, figure(m.OutputThroughput), figure(m.E2ENormIntvtyP90)),
		})
	}
	for _, rung := range sweep.Pairs {
		add(&baseline, rung.Conc, rung.BaselineMetrics)
		add(&best, rung.Conc, rung.OptimizedMetrics)
	}
	chart := &plot.Chart{
		Title: "Throughput against interactivity", Series: []plot.Series{baseline, best},
		XLabel: "Interactivity: tokens/s for one user, at the slow tail (p90)", YLabel: "Output tokens/s, all users",
	}
	xs, ys := chart.Values()
	return chart.Layout(plot.Linear(append(xs, 0)...), plot.Linear(append(ys, 0)...))
}

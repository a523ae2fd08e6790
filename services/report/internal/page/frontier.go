package page

import (
	"fmt"
	"strconv"

	"gainsay/events"
	"gainsay/services/report/internal/plot"
)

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

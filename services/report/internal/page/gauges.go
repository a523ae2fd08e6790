package page

import (
	"reflect"
	"regexp"
	"slices"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/session/summary"
	"gainsay/services/report/internal/dossier"
	"gainsay/services/report/internal/plot"
)

// side is the baseline, or what the page sets against it, with the metrics of its median load.
type side struct {
	name, class string
	metrics     *events.Metrics
}

// sides returns the baseline, and then the recipe or the variant that decides a regression test, if there is one.
func (b *builder) sides() []side {
	s := b.page.Document
	all := []side{{b.page.Words.Baseline, "baseline", s.Baseline.Metrics}}
	switch tried := s.Weightiest(); {
	case (s.Mode == events.ModeRegression || s.Running && s.Validation.Metrics == nil) && len(tried) > 0:
		all = append(all, side{tried[0].Variant, "candidate", tried[0].Metrics})
	case s.Validation.Metrics != nil && len(s.Best.Stack) > 0:
		all = []side{{b.page.Words.Baseline, "baseline", s.Validation.BaselineMetrics}, {"Recipe", "best", s.Validation.Metrics}}
	}
	return slices.DeleteFunc(all, func(s side) bool { return s.metrics == nil })
}

// bottleneck is the diagnosis of one side.
type bottleneck struct {
	Of, Name string
	*events.Bottleneck
}

// advicePart is a flag, which is drawn as code and never broken across lines, or the words between two flags.
type advicePart struct {
	Text string
	Flag bool
}

var flagInText = regexp.MustCompile(`\B--[a-z][\w-]*`)

// AdviceParts splits the advice at its flags.
func (b bottleneck) AdviceParts() (parts []advicePart) {
	at := 0
	for _, flag := range flagInText.FindAllStringIndex(b.Advice, -1) {
		parts, at = append(parts, advicePart{b.Advice[at:flag[0]], false}, advicePart{b.Advice[flag[0]:flag[1]], true}), flag[1]
	}
	if at < len(b.Advice) {
		parts = append(parts, advicePart{b.Advice[at:], false})
	}
	return parts
}

func (b *builder) bottlenecks() (all []bottleneck) {
	for _, s := range b.sides() {
		if found := s.metrics.Bottleneck; found != nil {
			all = append(all, bottleneck{s.name, summary.BottleneckWords(found.Kind), found})
		}
	}
	return all
}

// loadBehind finds the load that some metrics were taken from.
func (b *builder) loadBehind(m *events.Metrics) (*events.LoadMeasured, *dossier.Load) {
	for _, a := range b.State.Attempts {
		for _, t := range a.Trials {
			for _, l := range t.Measured {
				if len(l.Samples) > 0 && ptr.Value(l.Metrics.DurationS) == ptr.Value(m.DurationS) && reflect.DeepEqual(l.Metrics.Gauges, m.Gauges) {
					return l, b.Load(dossier.LoadKey{Attempt: a.Request.Data.Attempt, Trial: l.Trial, Load: l.Load})
				}
			}
		}
	}
	return nil, nil
}

// gaugeRows lists the gauges in the order in which they are drawn.
var gaugeRows = []struct {
	title, unit string
	read        func(events.GaugeSample) *float64
	// rare says that the row is left out if it is zero throughout.
	rare bool
}{
	{"Waiting", "requests", func(s events.GaugeSample) *float64 { return s.Waiting }, false},
	{"Running", "requests", func(s events.GaugeSample) *float64 { return s.Running }, false},
	{"KV cache in use", "%", func(s events.GaugeSample) *float64 { return s.KVCachePct }, false},
	{"Pre-emptions", "so far", func(s events.GaugeSample) *float64 { return s.Preemptions }, true},
	{"Prefix-cache hits", "% so far", func(s events.GaugeSample) *float64 { return s.PrefixHitPct }, true},
	{"Draft acceptance", "tokens a step", func(s events.GaugeSample) *float64 { return s.AcceptanceLength }, true},
	{"GPU busy", "%", func(s events.GaugeSample) *float64 { return s.GPUBusyPct }, false},
	{"GPUs throttled", "%", func(s events.GaugeSample) *float64 { return s.GPUThrottledPct }, true},
}

// gauges plots each side's median load over one axis of time: its latencies, and under them what the engine said of itself.
func (b *builder) gauges() []*plot.Chart {
	charts := []*plot.Chart{{Title: "TTFT", YLabel: "ms"}, {Title: "TPOT", YLabel: "ms"}}
	latencies := len(charts)
	for _, row := range gaugeRows {
		charts = append(charts, &plot.Chart{Title: row.title, YLabel: row.unit})
	}
	end := 0.0
	for _, s := range b.sides() {
		measured, kept := b.loadBehind(s.metrics)
		if measured == nil {
			continue
		}
		points := make([][]plot.Point, len(charts))
		for i, timeline := range []dossier.Timeline{kept.TTFTOverTime, kept.TPOTOverTime} {
			for _, r := range timeline.Readings() {
				points[i] = append(points[i], plot.Point{X: r.Seconds, Y: r.MS})
			}
		}
		for _, sample := range measured.Samples {
			for i, row := range gaugeRows {
				if value := row.read(sample); value != nil {
					points[latencies+i] = append(points[latencies+i], plot.Point{X: sample.At.Seconds(), Y: *value})
				}
			}
		}
		end = max(end, kept.End.Seconds(), measured.Samples[len(measured.Samples)-1].At.Seconds())
		for i, chart := range charts {
			chart.Series = append(chart.Series, plot.Series{Name: s.name, Class: s.class, Points: points[i], Marked: len(points[i]) == 1})
		}
	}
	var drawn []*plot.Chart
	for i, chart := range charts {
		_, ys := chart.Values()
		top := slices.Max(append(ys, 0))
		if i >= latencies && gaugeRows[i-latencies].rare && top == 0 {
			continue
		}
		if chart.YLabel == "%" {
			top = 100
		}
		if chart.Layout(plot.Linear(0, end), plot.UpTo(top)) != nil {
			drawn = append(drawn, chart)
		}
	}
	return drawn
}

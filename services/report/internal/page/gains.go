package page

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
	"gainsay/services/report/internal/plot"
)

// gainAxis is an axis of gains that the rows of a plot share.
type gainAxis struct {
	Ticks []plot.Tick
	Zero  plot.Percent
	// Band is the region in which a change counts as none.
	Band *plot.Span
}

// gainRow is one line of a plot of gains.
type gainRow struct {
	Name, Anchor, Tone string
	Outcome, Reason    string
	// Leads says where the row leads, unless that is to its evidence.
	Leads string
	// Settings lists the changes made by a variant from the search, whose name is only a number.
	Settings      string
	Figure, Under string
	Axis          *gainAxis
	Whisker       *plot.Whisker
	Bar           *plot.Span
}

// gainPlot is a list of rows over one axis.
type gainPlot struct {
	Axis    *gainAxis
	Rows    []gainRow
	Caption string
}

func newGainAxis(scale plot.Scale) *gainAxis {
	axis := &gainAxis{Ticks: slices.Clone(scale.Ticks), Zero: scale.At(0)}
	for i := range axis.Ticks {
		switch t := &axis.Ticks[i]; {
		case t.Value > 0:
			t.Label = "+" + t.Label + "%"
		case t.Value < 0:
			t.Label += "%"
		}
	}
	return axis
}

// gainScale returns a scale that holds every estimate. An interval from two pairs can be huge, so intervals widen the
// scale only up to a limit.
func gainScale(threshold float64, comparisons []events.Comparison) plot.Scale {
	values, reach := []float64{0, threshold, 5}, 10.0
	for _, c := range comparisons {
		if c.GainPct != nil {
			values, reach = append(values, *c.GainPct), max(reach, 1.6*math.Abs(*c.GainPct))
		}
	}
	for _, c := range comparisons {
		if bounds := c.GainIntervalPct; bounds != nil {
			values = append(values, max(bounds[0], -reach), min(bounds[1], reach))
		}
	}
	return plot.Linear(values...)
}

func verdictAnchor(i int) string { return fmt.Sprintf("verdict-%d", i+1) }

func verdictLink(s *summary.Document, variant string) string {
	return "#" + verdictAnchor(slices.IndexFunc(s.Verdicts, func(v summary.Verdict) bool { return v.Variant == variant }))
}

// gainRules is what the plot of gains shows of the rules behind the verdicts.
type gainRules struct {
	// threshold is the far edge of the band in which a change counts as none.
	threshold float64
	caption   string
	// checksAccuracy says that a KEEP is expected to have had its answers checked.
	checksAccuracy bool
}

func rulesOf(view *summary.View) gainRules {
	asked := view.Grading.Asked
	if asked.Mode == events.ModeRegression {
		return gainRules{-asked.MaxLossPct, fmt.Sprintf("Each variant is measured against the baseline. It passes when its whole interval lies above -%g%%, the left edge of the shaded band.", asked.MaxLossPct), true}
	}
	threshold := grading.Resolve(asked, nil, nil).MinGainPct
	return gainRules{threshold, fmt.Sprintf("Each variant is measured on top of those kept before it. The line is its interval, and a hollow dot is a single screening launch. A gain in the shaded band, under %g%%, is not worth keeping.", threshold), true}
}

func (b *builder) gains(rules gainRules) *gainPlot {
	view, s := &b.View, b.page.Document
	if len(s.Tried())+len(view.Undecided(s)) == 0 {
		return nil
	}
	p := &gainPlot{Caption: strings.TrimSpace(rules.caption + " " + s.WhichInterval())}
	var comparisons []events.Comparison
	for _, v := range s.Tried() {
		comparisons = append(comparisons, v.Comparison)
	}
	scale := gainScale(rules.threshold, comparisons)
	p.Axis = newGainAxis(scale)
	p.Axis.Band = new(scale.Span(0, rules.threshold))
	for i, v := range s.Verdicts {
		if v.Origin == events.FromProbe {
			continue
		}
		row := gainRow{
			Name: v.Variant, Anchor: verdictAnchor(i), Tone: tone(v.Outcome, v.Reason), Settings: settingsOf(&view.State, v.Variant),
			Outcome: string(v.Outcome), Reason: summary.ReasonWords(v.Reason), Figure: wording.Gain(v.GainPct), Axis: p.Axis,
		}
		if _, cause := b.changesOf(i); cause != "" {
			row.Anchor, row.Leads = cause, "see what changed"
		}
		if v.GainPct != nil {
			row.Whisker, row.Under = scale.Whisker(*v.GainPct, v.GainIntervalPct), wording.Interval(v.GainIntervalPct)
			if v.Pairs == 0 {
				row.Tone += " screened"
			}
		}
		if v.KeptUnchecked() && rules.checksAccuracy {
			row.Reason += "; " + summary.NotChecked
		}
		if v.DegradeReason != nil && v.GradedOn != nil {
			row.Reason += "; graded on " + summary.MeasureOf(*v.GradedOn).Name
		}
		p.Rows = append(p.Rows, row)
	}
	for i, name := range s.Pending {
		if view.IsProbe(name) {
			continue
		}
		row := gainRow{Name: name, Tone: plain, Reason: "undecided", Settings: settingsOf(&view.State, name), Figure: wording.Unmeasured, Axis: p.Axis}
		if len(view.State.OfVariant(name)) > 0 {
			row.Anchor = verdictAnchor(len(s.Verdicts) + i)
		}
		p.Rows = append(p.Rows, row)
	}
	return p
}

func settingsOf(state *sharedstate.State, name string) string {
	if v, _ := state.Variant(name); v.Searched() {
		return v.Note
	}
	return ""
}

// stackOf draws each KEEP's gain as a step on top of the one before, and then the validated gain of the whole recipe.
func stackOf(s *summary.Document) *gainPlot {
	if len(s.Best.Stack) == 0 || s.Mode == events.ModeRegression {
		return nil
	}
	p := &gainPlot{Caption: "A KEEP’s own gain was selected for being large, so the steps tend to overstate. Quote the validation, which measures the whole recipe again on fresh launches."}
	totals := []float64{0}
	for i, v := range s.Verdicts {
		if v.Outcome != events.Keep || v.GainPct == nil {
			continue
		}
		total := compound(totals[len(totals)-1], *v.GainPct)
		totals = append(totals, total)
		p.Rows = append(p.Rows, gainRow{
			Name: v.Variant, Anchor: verdictAnchor(i), Tone: good, Reason: fmt.Sprintf("step %d", len(p.Rows)+1),
			Figure: wording.Gain(v.GainPct), Under: wording.Gain(&total) + " so far",
		})
	}
	comparisons := []events.Comparison{s.Validation.Comparison}
	for i := range totals {
		comparisons = append(comparisons, events.Comparison{GainPct: &totals[i]})
	}
	scale := gainScale(0, comparisons)
	p.Axis = newGainAxis(scale)
	for i := range p.Rows {
		p.Rows[i].Axis, p.Rows[i].Bar = p.Axis, new(scale.Span(totals[i], totals[i+1]))
	}
	if v := s.Validation; v.GainPct != nil {
		row := gainRow{
			Name: "The whole recipe", Anchor: "validation", Tone: good, Reason: "validated on " + count(v.Pairs, "fresh pair"),
			Figure: wording.Gain(v.GainPct), Under: wording.Interval(v.GainIntervalPct), Axis: p.Axis, Whisker: scale.Whisker(*v.GainPct, v.GainIntervalPct),
		}
		if !v.Confirmed {
			row.Tone, row.Reason = warn, "unconfirmed on "+count(v.Pairs, "fresh pair")
		}
		p.Rows = append(p.Rows, row)
	}
	return p
}

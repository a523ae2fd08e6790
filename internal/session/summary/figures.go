package summary

import (
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/load/metrics"
	"gainsay/internal/verdict/explain"
	"gainsay/internal/verdict/rules"
)

// NoRecipe is why a session on running servers has no recipe.
const NoRecipe = "its servers were already running, so Gainsay does not know their launch lines"

// SideBySide sets throughput, TTFT, TPOT and end-to-end latency of two configurations beside each other.
type SideBySide struct {
	// Title says what the figures rest on. Anchor and Candidate head the columns, and Candidate is empty when there is only the baseline.
	Title, Anchor, Candidate string
	Rows                     []FigureRow
}

// FigureRow is one metric, written for people.
type FigureRow struct {
	Metric, Name                        string
	Anchor, Candidate, Change, Interval string
	// Better and Worse say that the whole interval lies on that side of zero.
	Better, Worse bool
}

// Unit names what one side of a pair is.
func (s *Document) Unit() string {
	if s.Running && s.Capacity == nil {
		return "round"
	}
	return "launch"
}

// Scope says what the verdicts on running servers cover. It is empty for any other session.
func (s *Document) Scope() string {
	if !s.Running || len(s.Verdicts) == 0 {
		return ""
	}
	return explain.Scope
}

// ModelOf returns the model that a variant's server was first asked for, or with "" the baseline's. It is empty until that server has answered.
func (v *View) ModelOf(variant string) string {
	attempts, side := v.State.OfVariant(variant), events.Candidate
	if variant == "" {
		attempts, side = v.State.OfPurpose(events.ForBaseline), events.Anchor
	}
	for _, a := range attempts {
		if t := a.Side(side); t != nil && t.Ready.Known() {
			return t.Ready.Data.Model.Name
		}
	}
	return ""
}

// GuardEstimated is what people read for a guard that is held by its estimate, and not by its whole interval.
const GuardEstimated = "within by estimate only"

// GuardResult says in a few words what the pairs show about a guard.
func GuardResult(g events.GuardFinding) string {
	if explain.OnlyEstimated(g) {
		return GuardEstimated
	}
	return string(g.Status)
}

// SideBySide returns the baseline beside the best, or beside each variant that was measured in a regression test or on
// running servers. Where there is no such comparison, it returns the baseline's own figures.
// Capacities have no such table, since each was measured at rates of its own.
func (s *Document) SideBySide() (tables []SideBySide) {
	if s.Capacity != nil {
		return nil
	}
	pairs := func(n int, noun string) string { return wording.Count(n, noun) + " of " + wording.Plural(2, s.Unit()) }
	if v := s.Validation; v.Metrics != nil && v.BaselineMetrics != nil {
		figures := v.Figures
		if figures == nil { // Version 1 of the rules recorded only the median launches.
			figures = medians(v.BaselineMetrics, v.Metrics)
		}
		noun := "fresh pair"
		if v.Reused {
			noun = "pair"
		}
		return []SideBySide{{pairs(v.Pairs, noun), BaselineName, "best", figureRows(figures)}}
	}
	anchor := BaselineName
	for _, v := range s.Verdicts {
		if v.Figures != nil && (s.Running || s.Mode == events.ModeRegression) {
			tables = append(tables, SideBySide{pairs(v.Pairs, "pair"), anchor, v.Variant, figureRows(v.ShownFigures())})
		}
		if v.Outcome == events.Keep && s.Mode != events.ModeRegression {
			anchor = v.Variant
		}
	}
	if tables == nil && s.Baseline.Metrics != nil {
		return []SideBySide{{"the median " + s.Unit(), BaselineName, "", figureRows(medians(s.Baseline.Metrics, nil))}}
	}
	return tables
}

// medians sets two measurements side by side, with no interval. candidate may be nil.
func medians(anchor, candidate *events.Metrics) (figures []events.Figure) {
	for _, key := range rules.SideBySide(anchor) {
		f := events.Figure{Metric: key, Anchor: metrics.Value(anchor, key), Candidate: metrics.Value(candidate, key)}
		if f.Anchor != nil && f.Candidate != nil && *f.Anchor > 0 {
			f.ChangePct = new(100 * (*f.Candidate / *f.Anchor - 1))
		}
		figures = append(figures, f)
	}
	return figures
}

var shortNames = strings.NewReplacer("output_throughput", "throughput", "ttft", "TTFT", "tpot", "TPOT", "e2el", "end-to-end", "_ms", "", "_", " ")

// figureRows leaves out what neither side measured.
func figureRows(figures []events.Figure) (rows []FigureRow) {
	for _, f := range figures {
		if f.Anchor == nil {
			continue
		}
		row := FigureRow{
			Metric: f.Metric, Name: shortNames.Replace(f.Metric) + " (" + MeasureOf(f.Metric).Unit + ")",
			Anchor: wording.Figure(f.Anchor), Candidate: wording.Figure(f.Candidate), Change: wording.Gain(f.ChangePct), Interval: wording.Interval(f.IntervalPct),
		}
		if bounds := f.IntervalPct; bounds != nil {
			if row.Better, row.Worse = bounds[0] > 0, bounds[1] < 0; metrics.LowerIsBetter(f.Metric) {
				row.Better, row.Worse = row.Worse, row.Better
			}
		}
		rows = append(rows, row)
	}
	return rows
}

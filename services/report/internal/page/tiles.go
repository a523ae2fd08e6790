package page

import (
	"fmt"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/load/metrics"
	"gainsay/internal/session/summary"
	"gainsay/projections/grading"
)

// tile is one figure beside the headline.
type tile struct{ Title, Figure, Unit, Text, Event string }

// axisOf returns the session's objective, or the one that it falls back to when the baseline lacks that metric.
func axisOf(view *summary.View) grading.Axis {
	var anchor []*events.LoadMeasured
	if baseline := view.State.Baseline.Data; baseline != nil && baseline.Metrics != nil {
		anchor = append(anchor, &events.LoadMeasured{Metrics: *baseline.Metrics})
	}
	return grading.Resolve(view.Grading.Asked, anchor, nil)
}

// tiles returns the figures that the tables beside the headline do not have.
func (b *builder) tiles() []tile {
	p, view, s := b.page, &b.View, b.page.Document
	if s.Baseline.Metrics == nil {
		return nil
	}
	key, v, baseline := axisOf(view).Metric(), s.Validation, view.State.Baseline.Ref.ID
	if v.GradedOn != nil && metrics.Value(v.Metrics, *v.GradedOn) != nil {
		key = *v.GradedOn
	}
	m := summary.MeasureOf(key)
	speed := tile{capital(m.Name), figure(metrics.Value(s.Baseline.Metrics, key)), m.Unit, "The baseline’s median " + p.Words.Trial + ".", baseline}
	if v.Metrics != nil {
		speed.Figure, speed.Event = figure(metrics.Value(v.Metrics, key)), *v.ID
		speed.Text = "Against " + figure(metrics.Value(v.BaselineMetrics, key)) + " for the baseline. Each is its side’s median " + p.Words.Trial + "."
	}
	noise := tile{"Baseline noise", wording.Percent(s.Baseline.NoisePct), "",
		"Standard deviation over " + count(view.State.Baseline.Data.Launches, p.Words.Trial) + " of the baseline.", baseline}
	if ptr.Value(s.Baseline.NoisePct) != ptr.Value(view.State.Baseline.Data.NoisePct) {
		noise.Text = "Standard deviation between " + wording.Plural(2, p.Words.Trial) + " of one line, from the baseline’s and from later pairs."
	}
	var tiles []tile
	sideBySide := slices.ContainsFunc(p.Comparisons, func(c *comparison) bool {
		return slices.ContainsFunc(c.Figures, func(r figureRow) bool { return strings.EqualFold(r.Name, summary.ShortName(key)) })
	})
	if p.Sizing == nil && !sideBySide {
		tiles = append(tiles, speed)
	}
	if onlySizes(s) {
		return nil
	}
	if s.Fidelity != nil && !slices.ContainsFunc(p.Comparisons, func(c *comparison) bool { return c.Fidelity != "" }) {
		tiles = append(tiles, fidelityTile(s, baseline))
	}
	if s.Fidelity == nil || s.Task != nil {
		tiles = append(tiles, accuracyTile(s, baseline))
	}
	if s.Baseline.NoisePct != nil && (tiles != nil || !p.Words.Running) {
		tiles = append(tiles, noise)
	}
	return tiles
}

func accuracyTile(s *summary.Document, baseline string) tile {
	card := s.Baseline.Accuracy
	switch {
	case s.Task != nil && s.Task.Name == events.QualityGate:
		return tile{"Accuracy", "By script", "", "The script judges its own output.", baseline}
	case s.Task == nil || card == nil:
		return tile{"Accuracy", "Not checked", "", "No answers were compared.", ""}
	}
	t := tile{Title: "Accuracy on " + s.Task.Name, Event: baseline, Text: "The baseline, on " + count(s.Task.Items, "item") + "."}
	for _, v := range s.Verdicts {
		if n := len(s.Best.Stack); n == 0 || v.Variant != s.Best.Stack[n-1] || v.Accuracy == nil {
			continue
		}
		t.Text = fmt.Sprintf("Against %s for the baseline, on %s.", wording.Share(s.Baseline.Accuracy.Score), count(s.Task.Items, "item"))
		if v.AccuracyChecked {
			t.Text += fmt.Sprintf(" Proven to lose at most %g points.", s.Task.MaxDropPct)
		}
		if s.Mode == events.ModeRegression {
			t.Title += ", " + v.Variant
		}
		card, t.Event = v.Accuracy, v.ID
	}
	t.Figure, t.Unit = wording.Share(card.Score), "score · "+wording.Share(card.ScoreAnswered)+" of answered"
	return t
}

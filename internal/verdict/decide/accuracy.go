package decide

import (
	"fmt"
	"math"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/scorecard"
)

// accuracyFinding is what the answers say. With neither missing nor reason set, they allow a KEEP.
type accuracyFinding struct {
	// missing lists the questions that are still to be asked.
	missing []events.Range
	reason  events.Reason
	detail  string
}

func (f accuracyFinding) dropped() bool { return f.reason == events.AccuracyDrop }

func (f accuracyFinding) revert() ruling { return ruling{events.Revert, f.reason, f.detail} }

// accuracy compares the candidate's answers with the original baseline's, and
// writes the figures into the verdict. Nothing in a variant reaches this code.
func (c *candidate) accuracy() accuracyFinding {
	switch {
	case c.plan.Accuracy == nil:
		return accuracyFinding{detail: "Accuracy was not checked."}
	case c.scripted():
		return c.quality()
	}
	spec := c.plan.Accuracy
	asked, lost := false, ""
	for _, a := range c.attempts {
		asked = asked || len(a.Grades) > 0
		if f := launchFailure(a, events.Candidate); f != nil {
			lost = "The server failed while answering (" + describe(f) + ")."
		} else if unanswered(a) {
			lost = "Some answers never got a grade."
		}
	}
	if !asked && lost == "" {
		return accuracyFinding{missing: []events.Range{{Min: 0, Max: spec.Questions() - 1}}}
	}
	sheet := c.sheet(c.attempts, 0)
	card := sheet.Card()
	c.verdict.Accuracy = &card
	switch {
	case card.Missing > 0 && lost == "":
		return accuracyFinding{missing: sheet.Missing()}
	case card.Missing > 0:
		return accuracyFinding{reason: events.AccuracyUnavailable, detail: lost}
	case card.Score == nil:
		return accuracyFinding{reason: events.AccuracyUnavailable, detail: "Every one of its answers errored, so it has no score."}
	}

	var reference [][]events.Status
	for _, s := range c.referenceSheets() {
		reference = append(reference, s)
	}
	result := stats.CompareAnswers(reference, sheet, spec.Items, spec.MaxDropPct)
	c.verdict.AccuracyTest = &result.AccuracyTest
	c.verdict.AccuracyChecked = !uninformative(spec, c.s.Baseline.Data.Accuracy)
	changed := fmt.Sprintf("lost %g and won %g of %d answers", tenths(result.Lost), tenths(result.Won), result.Items)
	switch {
	case result.Dropped:
		c.verdict.AccuracyChecked = true
		return accuracyFinding{reason: events.AccuracyDrop,
			detail: fmt.Sprintf("It %s: a drop of %.1f points, against a margin of %g.", changed, result.DropPct, spec.MaxDropPct)}
	case !result.Passed:
		detail := fmt.Sprintf("It %s, which leaves room for a drop of %.1f points, against a margin of %g.", changed, result.BoundPct, spec.MaxDropPct)
		if result.MoreItems != nil {
			detail += fmt.Sprintf(" About %s would settle it.", wording.Count(*result.MoreItems, "more item"))
		}
		return accuracyFinding{reason: events.AccuracyUnproven, detail: detail}
	case !c.verdict.AccuracyChecked:
		return accuracyFinding{detail: "Accuracy was not checked: the baseline scores too low for a drop to show."}
	case result.BoundPct <= 0:
		return accuracyFinding{detail: fmt.Sprintf("It %s, which leaves no room for a drop.", changed)}
	}
	return accuracyFinding{detail: fmt.Sprintf("It %s, so any drop is within %.1f points.", changed, result.BoundPct)}
}

// tenths keeps the halves that per-item means give, and no more.
func tenths(v float64) float64 { return math.Round(v*10) / 10 }

// quality takes a script's own gate as the accuracy verdict.
func (c *candidate) quality() accuracyFinding {
	loads := c.ownMeasurements()
	if len(loads) == 0 {
		return accuracyFinding{}
	}
	card, detail := qualityCard(loads)
	c.verdict.Accuracy, c.verdict.AccuracyChecked = &card, card.Score != nil
	switch {
	case card.Wrong > 0:
		return accuracyFinding{reason: events.AccuracyDrop, detail: "Its quality_gate failed: " + detail}
	case card.Errored > 0:
		return accuracyFinding{reason: events.AccuracyUnavailable, detail: "It gave no usable quality_gate: " + detail}
	}
	return accuracyFinding{detail: "Its quality_gate passed on every launch."}
}

// qualityCard scores a script as one item, which is correct only if the gate of every launch passed.
func qualityCard(loads []*events.LoadMeasured) (events.Scorecard, string) {
	status, detail := events.Correct, ""
	for _, l := range loads {
		switch q := l.Quality; {
		case q == nil:
			status, detail = events.Errored, "the result has none"
		case q.Passed == nil:
			status, detail = events.Errored, q.Detail
		case !*q.Passed:
			return scorecard.Sheet{events.Wrong}.Card(), q.Detail
		}
	}
	return scorecard.Sheet{status}.Card(), detail
}

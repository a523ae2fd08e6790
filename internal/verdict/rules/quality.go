package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/projections/scorecard"
)

// quality takes a script's own quality gate as the accuracy check.
func (c *Candidate) quality() events.Reason {
	loads := c.Measurements()
	if len(loads) == 0 {
		return ""
	}
	card, _ := QualityCard(loads)
	if c.s.Rules >= 2 && card.Wrong == 0 && c.WeakGate() != "" {
		card = scorecard.Sheet{events.Errored}.Card()
	}
	c.Verdict.Accuracy, c.Verdict.AccuracyChecked = &card, card.Score != nil
	switch {
	case card.Wrong > 0:
		return events.AccuracyDrop
	case card.Errored > 0:
		return events.AccuracyUnavailable
	}
	return ""
}

// WeakGate says why a pass of the candidate's quality gate would show less than the baseline's, or is empty.
func (c *Candidate) WeakGate() string {
	stated := map[string]float64{}
	for _, l := range Measurements(For(c.s).BaselineLaunches()) {
		maps.Copy(stated, ptr.Value(l.Quality).Bounds)
	}
	for _, l := range c.Measurements() {
		if madeReference(l) {
			return "it made a new reference, so its output was not compared with the baseline's"
		}
		for _, key := range slices.Sorted(maps.Keys(stated)) {
			bound, has := ptr.Value(l.Quality).Bounds[key]
			if !has || bound != stated[key] && (bound < stated[key]) == strings.HasSuffix(key, "_min") {
				return fmt.Sprintf("it was not held to the baseline's %s of %g", key, stated[key])
			}
		}
	}
	return ""
}

// cannotFail reports whether a script's gate only made its reference, or has only thresholds that noise would meet.
func cannotFail(l *events.LoadMeasured) bool {
	bounds := ptr.Value(l.Quality).Bounds
	for key, bound := range bounds {
		if (key != "ssim_min" || bound > 0) && (key != "lpips_max" || bound < 1) {
			return false
		}
	}
	return len(bounds) > 0 || madeReference(l)
}

// madeReference reports whether a script saved its output as the reference, and so checked nothing.
func madeReference(l *events.LoadMeasured) bool {
	return l.Quality != nil && l.Quality.Detail == events.MadeReference
}

// QualityCard scores a script as one item, which is correct only if the gate of every launch passed.
// Otherwise it also returns the gate to blame, which is nil when a result had none.
func QualityCard(loads []*events.LoadMeasured) (card events.Scorecard, blame *events.Quality) {
	status := events.Correct
	for _, l := range loads {
		switch q := l.Quality; {
		case q == nil || q.Passed == nil:
			status, blame = events.Errored, q
		case !*q.Passed:
			return scorecard.Sheet{events.Wrong}.Card(), q
		}
	}
	return scorecard.Sheet{status}.Card(), blame
}

package rules

import (
	"gainsay/events"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/scorecard"
	"gainsay/projections/sharedstate"
)

// accuracy compares the candidate's answers with the original baseline's, and writes the figures into the verdict.
// It returns the reason why they rule out a KEEP, if they do. No setting of a variant can switch this check off.
func (c *Candidate) accuracy() events.Reason {
	switch {
	case c.plan.Accuracy == nil:
		return ""
	case c.plan.HasQualityGate():
		return c.quality()
	}
	spec := c.plan.Accuracy
	asked, answersLost := false, false
	for _, a := range c.Settled {
		asked = asked || len(a.Grades) > 0
		answersLost = answersLost || a.LaunchFailure(events.Candidate) != nil || a.Ungraded()
	}
	if !asked && !answersLost {
		c.Unanswered = []events.Range{{Min: 0, Max: spec.Questions() - 1}}
		return ""
	}
	own := sheet(spec, c.Settled, 0)
	card := own.Card()
	c.Verdict.Accuracy = &card
	switch {
	case card.Missing > 0 && !answersLost:
		c.Unanswered = own.Missing()
		return ""
	case card.Score == nil:
		return events.AccuracyUnavailable
	}

	var reference [][]events.Status
	for _, s := range baselineSheets(c.s, c.plan) {
		reference = append(reference, s)
	}
	result := stats.CompareAnswers(reference, own, spec.Items, spec.MaxDropPct)
	c.Verdict.AccuracyTest = &result.AccuracyTest
	c.Verdict.AccuracyChecked = result.Dropped || !uninformative(spec, c.s.Baseline.Data.Accuracy)
	switch {
	case result.Dropped:
		return events.AccuracyDrop
	case !result.Passed:
		return events.AccuracyUnproven
	}
	return ""
}

// quality takes a script's own quality gate as the accuracy check.
func (c *Candidate) quality() events.Reason {
	loads := c.Measurements()
	if len(loads) == 0 {
		return ""
	}
	card, _ := QualityCard(loads)
	c.Verdict.Accuracy, c.Verdict.AccuracyChecked = &card, card.Score != nil
	switch {
	case card.Wrong > 0:
		return events.AccuracyDrop
	case card.Errored > 0:
		return events.AccuracyUnavailable
	}
	return ""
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

// sheet gathers the admitted grades of one sitting. The first grade of a question counts, so asking it again changes nothing.
func sheet(spec *events.Accuracy, attempts []*sharedstate.Attempt, sitting int) scorecard.Sheet {
	sheet := scorecard.NewSheet(spec.Questions())
	for _, a := range attempts {
		if t := a.Asking(); t == nil || t.Questions.Sitting != sitting {
			continue
		}
		for _, g := range a.Grades {
			if g.Question >= 0 && g.Question < len(sheet) && sheet[g.Question] == events.Missing {
				sheet[g.Question] = g.Status
			}
		}
	}
	return sheet
}

// baselineSheets returns the baseline's sittings. The second shows how often answers flip by themselves, which matters only for judging variants.
func baselineSheets(s *sharedstate.State, plan *events.Plan) []scorecard.Sheet {
	if !plan.AsksQuestions() {
		return nil
	}
	attempts := s.OfPurpose(events.ForBaseline)
	sheets := []scorecard.Sheet{sheet(plan.Accuracy, attempts, 0)}
	if plan.Workload != nil {
		sheets = append(sheets, sheet(plan.Accuracy, attempts, 1))
	}
	return sheets
}

func uninformative(spec *events.Accuracy, baseline *events.Scorecard) bool {
	return stats.Uninformative(*baseline.Score, spec.Chance, spec.MaxDropPct)
}

package evaluation

import (
	"fmt"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/session/summary"
	"gainsay/internal/verdict/stats"
)

// Table counts paired items by which of the two runs got them right.
type Table struct {
	Items   int `json:"items"`
	Both    int `json:"both"`
	OnlyA   int `json:"only_a"`
	OnlyB   int `json:"only_b"`
	Neither int `json:"neither"`
	// McNemarP is exact and two-sided; null when there are no items.
	McNemarP *float64 `json:"mcnemar_p"`
}

// Comparison is the result of pairing runs A and B. Its own counts treat an unanswered item as a failure.
type Comparison struct {
	Table
	EmptyA    int `json:"empty_a"`
	EmptyB    int `json:"empty_b"`
	EmptyBoth int `json:"empty_both"`
	// Answered leaves out the items that either side left empty, truncated or errored.
	Answered Table `json:"answered"`
	// Complete is false when either side has missing answers. Unpaired counts the items left out for that.
	Complete bool       `json:"complete"`
	Unpaired int        `json:"unpaired"`
	A        RunSummary `json:"a"`
	// B is null when A is compared with a stated score, in which case no item is paired.
	B *RunSummary `json:"b"`
	// Reference is null when B was measured.
	Reference *summary.Reference `json:"reference"`
	// Flipped lists the items that only one side passed.
	Flipped []Flip `json:"flipped"`
	// EmptyBothItems lists the items that both left empty.
	EmptyBothItems []string `json:"empty_both_items"`
	Notes          []string `json:"notes"`
}

// Flip is an item that only one side passed.
type Flip struct {
	Item string        `json:"item"`
	A    events.Status `json:"a"`
	B    events.Status `json:"b"`
}

// Compare pairs two runs item by item. If a baseline score was also stated, it is ignored with a note.
func Compare(a, b *Run, baselineScore *float64) (*Comparison, error) {
	if err := checkComparable(a, b); err != nil {
		return nil, err
	}
	c := newComparison(a)
	c.B = &b.RunSummary
	for x, y := range pairedAnswers(a, b) {
		if x.Status != events.Missing && y.Status != events.Missing {
			c.add(x.ItemID, x.Status, y.Status)
		}
	}
	if c.Items == 0 {
		return nil, badinput.Errorf("'gainsay resume' asks the rest", "%s and %s have no answered item in common", a.Name, b.Name)
	}
	c.test()
	c.Answered.test()
	c.Unpaired = a.Items - c.Items
	c.Complete = a.Scorecard.Complete && b.Scorecard.Complete
	c.noteDifferences(a, b)
	if baselineScore != nil {
		c.notef("--baseline-score is ignored, because a reference was measured.")
	}
	return c, nil
}

// AgainstScore compares a run with a stated score, for when there is no second run.
func AgainstScore(a *Run, baselineScore float64) (*Comparison, error) {
	if err := refuseWithdrawn(a); err != nil {
		return nil, err
	}
	c := newComparison(a)
	c.Complete = a.Scorecard.Complete
	c.Reference = summary.AgainstStatedScore(a.Scorecard, a.Repeats, baselineScore)
	return c, nil
}

func newComparison(a *Run) *Comparison {
	return &Comparison{A: a.RunSummary, Flipped: []Flip{}, EmptyBothItems: []string{}, Notes: []string{}}
}

func refuseWithdrawn(r *Run) error {
	if r.Withdrawn != nil {
		return badinput.Errorf("evaluate it again; 'gainsay show' still prints it", "%s is withdrawn: %q", r.Name, *r.Withdrawn)
	}
	return nil
}

func checkComparable(a, b *Run) error {
	if how := SameEvidence(a, b); how != "" {
		return badinput.Errorf("name two different runs", "%s and %s are one run, the same evidence twice: %s", a.Name, b.Name, how)
	}
	for _, r := range []*Run{a, b} {
		if err := refuseWithdrawn(r); err != nil {
			return err
		}
		if r.Answers == nil {
			return badinput.Errorf("import it with its samples, or give its score as --baseline-score", "%s has only totals, so its items cannot be paired", r.Name)
		}
	}
	if how := DifferentData(a, b); how != "" {
		return badinput.Errorf("evaluate both with the same task, data, seed and limit", "%s and %s answered different data: %s", a.Name, b.Name, how)
	}
	return nil
}

func (c *Comparison) add(item string, a, b events.Status) {
	passA, passB := a == events.Correct, b == events.Correct
	c.count(passA, passB)
	if (passA || a == events.Wrong) && (passB || b == events.Wrong) {
		c.Answered.count(passA, passB)
	}
	if passA != passB {
		c.Flipped = append(c.Flipped, Flip{item, a, b})
	}
	if a == events.Empty {
		c.EmptyA++
	}
	if b == events.Empty {
		c.EmptyB++
	}
	if a == events.Empty && b == events.Empty {
		c.EmptyBoth, c.EmptyBothItems = c.EmptyBoth+1, append(c.EmptyBothItems, item)
	}
}

func (t *Table) count(passA, passB bool) {
	t.Items++
	switch {
	case passA && passB:
		t.Both++
	case passA:
		t.OnlyA++
	case passB:
		t.OnlyB++
	default:
		t.Neither++
	}
}

func (t *Table) test() {
	if t.Items > 0 {
		t.McNemarP = new(stats.McNemar(t.OnlyA, t.OnlyB))
	}
}

// noteDifferences adds a note for anything besides the model and runtime that could explain a difference.
func (c *Comparison) noteDifferences(a, b *Run) {
	if (c.OnlyA-c.OnlyB)*(c.Answered.OnlyA-c.Answered.OnlyB) < 0 {
		c.notef("The leader changes with the treatment of unanswered items.")
	}
	if a.Repeats > 1 || b.Repeats > 1 {
		c.notef("Only the first reply to each item is paired, since repeats of an item are not independent.")
	}
	if a.MaxTokens > 0 && b.MaxTokens > 0 && a.MaxTokens != b.MaxTokens {
		c.notef("The token limits differ: %d and %d.", a.MaxTokens, b.MaxTokens)
	}
	if a.Scoring != b.Scoring {
		c.notef("The replies were scored by different measures: %q and %q.", a.Scoring, b.Scoring)
	}
	if a.GradedHere != b.GradedHere {
		c.notef("One side was graded by Gainsay and the other by its source, so a flip may be the grader's.")
	}
	if errored := a.Scorecard.Errored + b.Scorecard.Errored; errored > 0 {
		c.notef("%d answers errored. That is no fault of a model, yet the table of all items counts them as failures.", errored)
	}
}

func (c *Comparison) notef(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

package evaluation

import (
	"cmp"
	"fmt"
	"slices"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/ptr"
	"gainsay/internal/session/summary"
)

// Matrix lays evaluations out as models by runtimes, with a separate table for each task and set of items.
type Matrix struct {
	Tables []*MatrixTable `json:"tables"`
}

// MatrixTable is the runs of one task on one set of items.
type MatrixTable struct {
	Task  string `json:"task"`
	Items int    `json:"items"`
	// Scoring names the measure, where the task has several.
	Scoring  *string  `json:"scoring"`
	DataHash *string  `json:"data_hash"`
	Runtimes []string `json:"runtimes"`
	// Rows are in the order of their best scores.
	Rows  []MatrixRow `json:"rows"`
	Notes []string    `json:"notes"`

	runs []*Run
}

// MatrixRow is one model. Its cells follow MatrixTable.Runtimes, and are null where nothing was measured.
type MatrixRow struct {
	Model string        `json:"model"`
	Cells []*MatrixCell `json:"cells"`
}

// MatrixCell is one run. All its figures are null once it is withdrawn.
type MatrixCell struct {
	Name          string   `json:"name"`
	Session       *string  `json:"session"`
	Score         *float64 `json:"score"`
	ScoreAnswered *float64 `json:"score_answered"`
	// The counts are null for an import that has only totals.
	Empty     *int `json:"empty"`
	Truncated *int `json:"truncated"`
	Errored   *int `json:"errored"`
	Missing   *int `json:"missing"`
	summary.FigureSource
	// Withdrawn is the reason why the run was withdrawn; null if it was not.
	Withdrawn *string `json:"withdrawn"`
}

// NewMatrix places runs by their Model and Runtime. Where several share a cell, the last one fills it.
func NewMatrix(runs []*Run) (*Matrix, error) {
	m := &Matrix{}
	for _, r := range runs {
		at := slices.IndexFunc(m.Tables, func(t *MatrixTable) bool { return t.fits(r) })
		if at < 0 {
			at, m.Tables = len(m.Tables), append(m.Tables, newMatrixTable(r))
		}
		m.Tables[at].add(r)
	}
	for _, t := range m.Tables {
		if err := Distinct(t.runs); err != nil {
			return nil, err
		}
		t.layOut()
	}
	return m, nil
}

// Distinct refuses a list that holds the same run twice, unless one of the copies has been withdrawn.
func Distinct(runs []*Run) error {
	for i, a := range runs {
		for _, b := range runs[:i] {
			if how := SameEvidence(a, b); how != "" && a.Withdrawn == nil && b.Withdrawn == nil {
				return badinput.Errorf("leave one out, or blank it with 'gainsay withdraw'",
					"one run cannot fill two cells: %s and %s are the same evidence, since %s", cellName(b), cellName(a), how)
			}
		}
	}
	return nil
}

func cellName(r *Run) string {
	return fmt.Sprintf("%q on %q (%s)", r.Model, r.Runtime, *cmp.Or(r.Session, &r.Name))
}

func newMatrixTable(r *Run) *MatrixTable {
	return &MatrixTable{Task: r.Task, Items: r.Items, Scoring: ptr.NonZero(r.Scoring), DataHash: ptr.NonZero(r.Data), Notes: []string{}}
}

func (t *MatrixTable) fits(r *Run) bool {
	return !slices.ContainsFunc(t.runs, func(other *Run) bool {
		return other.Scoring != r.Scoring || DifferentData(other, r) != ""
	})
}

func (t *MatrixTable) add(r *Run) {
	at := slices.IndexFunc(t.runs, func(other *Run) bool { return other.Model == r.Model && other.Runtime == r.Runtime })
	if at < 0 {
		t.runs = append(t.runs, r)
		return
	}
	t.Notes = append(t.Notes, fmt.Sprintf("A later run replaces %s.", cellName(t.runs[at])))
	t.runs[at] = r
}

func (t *MatrixTable) layOut() {
	var models []string
	var limits []int
	for _, r := range t.runs {
		models, t.Runtimes = append(models, r.Model), append(t.Runtimes, r.Runtime)
		if r.MaxTokens > 0 && r.Withdrawn == nil {
			limits = append(limits, r.MaxTokens)
		}
	}
	if len(limits) > 0 && slices.Min(limits) != slices.Max(limits) {
		t.Notes = append(t.Notes, fmt.Sprintf("The token limits differ, from %d to %d.", slices.Min(limits), slices.Max(limits)))
	}
	models = slices.Compact(slices.Sorted(slices.Values(models)))
	t.Runtimes = slices.Compact(slices.Sorted(slices.Values(t.Runtimes)))
	for _, model := range models {
		t.Rows = append(t.Rows, MatrixRow{model, make([]*MatrixCell, len(t.Runtimes))})
	}
	for _, r := range t.runs {
		t.Rows[slices.Index(models, r.Model)].Cells[slices.Index(t.Runtimes, r.Runtime)] = cellOf(r)
	}
	slices.SortStableFunc(t.Rows, func(a, b MatrixRow) int { return cmp.Compare(b.best(), a.best()) })
}

func (r MatrixRow) best() float64 {
	best := -1.0
	for _, c := range r.Cells {
		if c != nil && c.Score != nil {
			best = max(best, *c.Score)
		}
	}
	return best
}

func cellOf(r *Run) *MatrixCell {
	c := &MatrixCell{Name: r.Name, Session: r.Session, FigureSource: r.FigureSource, Withdrawn: r.Withdrawn}
	if card := r.Scorecard; r.Withdrawn == nil {
		c.Score, c.ScoreAnswered = card.Score, card.ScoreAnswered
		if r.Itemised {
			c.Empty = &card.Empty
			c.Truncated = &card.Truncated
			c.Errored = &card.Errored
			c.Missing = &card.Missing
		}
	}
	return c
}

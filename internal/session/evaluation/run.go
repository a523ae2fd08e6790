// Package evaluation works with passes through an accuracy task.
//
// Before one starts, [Dry] shows what it would ask and [Preflight] checks that it can be answered. Afterwards it is a
// [Run], whether Gainsay asked the questions or another tool did. [Compare] pairs two runs item by item, and refuses
// if they are copies of one run or answered different items.
package evaluation

import (
	"cmp"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/session/summary"
)

// Run is one pass through a task.
type Run struct {
	RunSummary
	Items, Repeats int
	// Data is the hash of the items. It is empty when only the answers carry hashes of their items.
	Data string
	// Scoring is the measure that the score is based on, and MaxTokens the token limit. Both are zero when unknown.
	Scoring   string
	MaxTokens int
	// Answers is indexed by question, and is nil when the source has only totals.
	Answers []events.GradedAnswer

	// GradedHere is false when the grades are another tool's.
	GradedHere bool
	files      []events.SourceFile
}

// RunSummary names a run and gives its totals.
type RunSummary struct {
	Name string `json:"name"`
	// Session is null for files that were read without being imported.
	Session *string `json:"session"`
	// Variant is null for a session's baseline.
	Variant   *string          `json:"variant"`
	Model     string           `json:"model"`
	Runtime   string           `json:"runtime"`
	Task      string           `json:"task"`
	Scorecard events.Scorecard `json:"scorecard"`
	// Itemised is false when there are only totals, so that wrong includes any empty and truncated replies.
	Itemised bool `json:"itemised"`
	summary.FigureSource
	// Withdrawn is the reason why the run was withdrawn; null if it was not.
	Withdrawn *string `json:"withdrawn"`
}

const unknown = "unknown"

// newRun fills in what a session's summary says of its baseline's evaluation, which is all but the answers.
func newRun(doc *summary.Document) *Run {
	e, source := doc.Evaluation, doc.Evaluation.Provenance
	return &Run{
		RunSummary: RunSummary{
			Name: doc.Name, Model: cmp.Or(ptr.Value(source.Model).Name, doc.Name), Runtime: cmp.Or(ptr.Value(source.Runtime), unknown),
			Task: doc.Task.Name, Scorecard: ptr.Value(doc.Baseline.Accuracy), Itemised: e.Itemised, FigureSource: doc.FigureSource(),
		},
		Items: doc.Task.Items, Repeats: max(doc.Task.Repeats, 1), Data: ptr.Value(source.DataHash),
		Scoring: ptr.Value(e.Scoring), MaxTokens: ptr.Value(source.MaxTokens), GradedHere: e.GradedHere, files: e.Files,
	}
}

// FromImport returns the run of an import that has an evaluation and has not been stored.
func FromImport(im *events.SessionImported, answers []events.GradedAnswer) *Run {
	r := newRun(summary.OfImport(im, ""))
	r.Answers, r.Itemised = answers, answers != nil
	return r
}

package summary

import (
	"encoding/json"
	"maps"

	"gainsay/events"
	"gainsay/internal/base/ptr"
)

// Imported marks a session whose figures another tool measured.
type Imported struct {
	events.Source
	// Evidence is always false: the log holds no request or launch behind these figures.
	Evidence bool `json:"evidence"`
	// Rescored is true when Gainsay graded the source's replies again.
	Rescored bool          `json:"rescored"`
	Model    *events.Model `json:"model"`
	Runtime  *string       `json:"runtime"`
}

// MarshalJSON writes null for what an import's source never recorded.
func (g Grading) MarshalJSON() ([]byte, error) {
	recorded := func(s string) *string {
		if s == "" {
			return nil
		}
		return &s
	}
	return json.Marshal(struct {
		BenchmarkMode *string `json:"benchmark_mode"`
		Objective     *string `json:"objective"`
		TputGuard     Guard   `json:"tput_guard"`
	}{recorded(g.BenchmarkMode), recorded(g.Objective), g.TputGuard})
}

// fillImported puts an import's figures where a session's own would be.
func (v *View) fillImported(doc *Session, im *events.SessionImported) {
	doc.Imported = &Imported{Source: im.Source, Model: im.Model, Runtime: im.Runtime}
	g := im.Grading
	doc.Grading = Grading{ptr.Value(g.BenchmarkMode), ptr.Value(g.Objective), Guard{ptr.Value(g.GuardEnabled), g.NoisePct}}
	doc.Baseline, doc.Sweep = Baseline{Argv: im.Argv, Metrics: im.Metrics}, im.Sweep
	for _, verdict := range im.Verdicts {
		row := Verdict{ID: v.State.Imported.Ref.ID, Origin: events.FromImport, VerdictReached: verdict}
		if verdict.Launch != nil {
			row.Argv = verdict.Launch.Argv
		}
		doc.Verdicts = append(doc.Verdicts, row)
	}
	doc.Best.Stack = append(doc.Best.Stack, im.Stack...)
	if im.Best != nil {
		doc.Best.Argv = im.Best.Argv
		maps.Copy(doc.Best.Env, im.Best.Env)
	}
	if val := im.Validation; val != nil {
		doc.Validation = Validation{Comparison: val.Comparison, BaselineMetrics: val.BaselineMetrics, Notes: append([]string{}, val.Notes...)}
	}
	for _, text := range im.Notes {
		doc.Notes = append(doc.Notes, events.NoteRecorded{Code: "import", Text: text})
	}
	e := im.Evaluation
	if e == nil {
		return
	}
	doc.Imported.Rescored, doc.Baseline.Accuracy = e.Rescored, &e.Scorecard
	doc.Task = &Task{Name: e.Task, Items: e.Items, Repeats: e.Repeats}
	doc.Evaluation = &Evaluation{
		Scoring: e.Scoring, Marks: e.Marks, PassAt: e.PassAt, Itemised: e.Answers != nil, Reported: append([]events.ReportedScore{}, e.Reported...),
		Provenance: Provenance{
			ServerCommand: im.Argv, Runtime: im.Runtime, GainsayVersion: im.Version, GainsayCommit: im.Commit,
			Model: im.Model, DataHash: e.DataHash, MaxTokens: e.MaxTokens, Host: im.Host, ServerStderr: []events.Blob{},
		},
	}
}

package summary

import (
	"encoding/json"
	"maps"

	"gainsay/events"
	"gainsay/internal/base/ptr"
)

// Imported says where the figures of a session came from, when another tool measured them.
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

// OfImport puts another tool's figures where a measured session has its own, so that readers need
// not tell the two apart. event is the id of the import's event, which every verdict cites.
// The session's id, time and status are left for [View.Session] to fill in.
func OfImport(im *events.SessionImported, event string) *Document {
	g := im.Grading
	doc := &Document{
		Name: im.Name, Mode: events.ModeTune, Simulated: im.Simulated,
		Imported: &Imported{Source: im.Source, Model: im.Model, Runtime: im.Runtime},
		Grading:  Grading{ptr.Value(g.BenchmarkMode), ptr.Value(g.Objective), Guard{ptr.Value(g.GuardEnabled), g.NoisePct}},
		Baseline: Baseline{Argv: im.Argv, Metrics: im.Metrics}, Sweep: im.Sweep,
		Best:     Best{Env: map[string]string{}, Unset: []string{}, Stack: append([]string{}, im.Stack...), Shares: []Share{}, Notes: []string{}},
		Verdicts: []Verdict{}, Pending: []string{}, Notes: []events.NoteRecorded{},
	}
	for _, verdict := range im.Verdicts {
		doc.Verdicts = append(doc.Verdicts, Verdict{ID: event, Argv: ptr.Value(verdict.Launch).Argv, Origin: events.FromImport, VerdictReached: verdict})
	}
	best, validation := ptr.Value(im.Best), ptr.Value(im.Validation)
	doc.Best.Argv = best.Argv
	maps.Copy(doc.Best.Env, best.Env)
	doc.Validation = Validation{Comparison: validation.Comparison, BaselineMetrics: validation.BaselineMetrics, Notes: append([]string{}, validation.Notes...)}
	for _, text := range im.Notes {
		doc.Notes = append(doc.Notes, events.NoteRecorded{Code: "import", Text: text})
	}
	if e := im.Evaluation; e != nil {
		doc.Imported.Rescored, doc.Baseline.Accuracy = e.Rescored, &e.Scorecard
		doc.Task = &Task{Name: e.Task, Items: e.Items, Repeats: e.Repeats}
		doc.Evaluation = &Evaluation{
			Scoring: e.Scoring, Marks: e.Marks, PassAt: e.PassAt, Itemised: e.Answers != nil, Reported: append([]events.ReportedScore{}, e.Reported...),
			GradedHere: e.Rescored, AnswersBlob: e.Answers, DataBlob: e.Data, Files: im.Source.Files,
			Provenance: Provenance{
				ServerCommand: im.Argv, Runtime: im.Runtime, GainsayVersion: im.Version, GainsayCommit: im.Commit,
				Model: im.Model, DataHash: e.DataHash, MaxTokens: e.MaxTokens, Host: im.Host, ServerStderr: []events.Blob{},
			},
		}
	}
	return doc
}

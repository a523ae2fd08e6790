package summary

import (
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
)

// Listing is one row of the list of sessions.
type Listing struct {
	Session string  `json:"session"`
	Name    string  `json:"name"`
	Kind    Kind    `json:"kind"`
	Model   *string `json:"model"`
	Progress
	Result    Result    `json:"result"`
	StartedAt time.Time `json:"started_at"`
	FigureSource
	// Objective is null for a session that only evaluates.
	Objective *string `json:"objective"`
	// Verdicts counts the verdicts, leaving out those on the search's probes.
	Verdicts int `json:"verdicts"`
	Kept     int `json:"kept"`
	// GainPct is the validated gain, and is null for a session that was withdrawn. So is Score.
	GainPct *float64 `json:"gain_pct"`
	// HasRecipe is true when 'gainsay recipe' has a launch line to print.
	HasRecipe bool `json:"has_recipe"`
	// KeptUnchecked is true when a KEEP has no check of the answers behind it.
	KeptUnchecked bool `json:"kept_unchecked"`
	// Score is the baseline's score on the accuracy task.
	Score *float64 `json:"score"`
}

// Listing returns the session's row in a list.
func (s *Document) Listing() Listing {
	l := Listing{
		Session: s.Session, Name: s.Name, Kind: s.Kind, Model: s.Model, Progress: s.Progress, Result: s.Result, StartedAt: s.StartedAt, FigureSource: s.FigureSource(),
		Verdicts: len(s.Tried()), Kept: s.Count(events.Keep), GainPct: s.Validation.GainPct, Score: ptr.Value(s.Baseline.Accuracy).Score,
		KeptUnchecked: s.KeptUnchecked(), HasRecipe: s.Best.Recipe != nil,
	}
	l.Result.Event = "" // A row cites no event.
	if s.Status == events.StatusWithdrawn {
		l.GainPct, l.Score = nil, nil
	}
	if s.Baseline.Metrics != nil && s.Grading.Objective != "" {
		l.Objective = &s.Grading.Objective
	}
	return l
}

// Labels returns the words to show beside the row's figures.
func (l Listing) Labels() []string {
	if l.KeptUnchecked {
		return append(l.FigureSource.Labels(), NotChecked)
	}
	return l.FigureSource.Labels()
}

// FigureSource marks figures that Gainsay did not measure on a real server. Every row that shows such figures carries it.
type FigureSource struct {
	Simulated bool `json:"simulated"`
	Imported  bool `json:"imported"`
}

// FigureSource returns the marks that the session's figures need.
func (s *Document) FigureSource() FigureSource { return FigureSource{s.Simulated, s.Imported != nil} }

// Labels returns the words to show beside the figures.
func (f FigureSource) Labels() (labels []string) {
	if f.Imported {
		labels = append(labels, "imported")
	}
	if f.Simulated {
		labels = append(labels, "simulated")
	}
	return labels
}

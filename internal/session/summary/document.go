// Package summary turns a session's events into the document that commands print and reports draw, and holds the
// sentences that the console and the report share.
//
// Every key of the document's JSON is always present, and is null when unmeasured. A session imported from another
// tool gives the same document, with whatever its source lacks left empty.
package summary

import (
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/launch/recipe"
)

// Document is the summary of one session.
type Document struct {
	Session string `json:"session"`
	Name    string `json:"name"`
	// Kind is tuning, capacity, comparison, regression, evaluation or imported.
	Kind Kind `json:"kind"`
	// Model is what the baseline served, and is null until that is known.
	Model *string `json:"model"`
	Progress
	Result     Result  `json:"result"`
	StopReason *string `json:"stop_reason"`
	// Detail says why a session is degraded, failed, aborted or withdrawn.
	Detail    *string     `json:"detail"`
	Mode      events.Mode `json:"mode"`
	StartedAt time.Time   `json:"started_at"`
	// ChargedS is the time that trials took, which is what counts against the budget. It leaves out downtime and
	// waiting.
	ChargedS float64 `json:"charged_s"`
	Launches int     `json:"launches"`
	// Running is true when the servers were already running. Launches then counts rounds, and there is no recipe.
	Running bool `json:"running"`
	// Simulated is true when any figure came from the simulator.
	Simulated bool    `json:"simulated"`
	Grading   Grading `json:"grading"`
	// Redacted is true for a session that came in a bundle without the text of its requests and replies.
	Redacted bool `json:"redacted"`
	// Task is null when no task checks the answers, and Fidelity when replies are not compared with the baseline's.
	Task       *Task                 `json:"task"`
	Fidelity   *Fidelity             `json:"fidelity"`
	Baseline   Baseline              `json:"baseline"`
	Verdicts   []Verdict             `json:"verdicts"`
	Best       Best                  `json:"best"`
	Validation Validation            `json:"validation"`
	Sweep      *events.SweepFinished `json:"sweep"`
	// Sizing and Capacity are null, and Layouts empty, unless the objective is capacity. Capacity is that of the best launch.
	Sizing   *Sizing   `json:"sizing"`
	Capacity *Capacity `json:"capacity"`
	Layouts  []Layout  `json:"layouts"`
	// Earlier is null unless the session continues another.
	Earlier *Earlier `json:"earlier"`
	// Search is null when the plan has none.
	Search *Search `json:"search"`
	// Evaluation is null when no questions were asked.
	Evaluation *Evaluation `json:"evaluation"`
	// Imported is null for a session that Gainsay measured.
	Imported *Imported `json:"imported"`
	// Pending names the variants that have no verdict.
	Pending []string `json:"pending"`
	// ExpectedFalseKeeps bounds the number of KEEPs that chance alone would give, if none of the measured variants
	// changed anything.
	ExpectedFalseKeeps float64               `json:"expected_false_keeps"`
	Notes              []events.NoteRecorded `json:"notes"`
}

// Grading is what the session asked to be graded on.
type Grading struct {
	BenchmarkMode string `json:"benchmark_mode" jsonschema:"nullable"`
	Objective     string `json:"objective" jsonschema:"nullable"`
	TputGuard     Guard  `json:"tput_guard"`
}

// Guard says whether total throughput must stay near the anchor's while another objective is tuned, and within how
// many percent.
type Guard struct {
	Enabled  bool     `json:"enabled"`
	NoisePct *float64 `json:"noise_pct"`
}

// Task is the session's accuracy check.
type Task struct {
	Name       string  `json:"name"`
	Items      int     `json:"items"`
	Repeats    int     `json:"repeats"`
	MaxDropPct float64 `json:"max_drop_pct"`
}

// Baseline is the user's own launch line and its measurements, which variants are compared with.
type Baseline struct {
	// URL is set when the server was already running.
	URL      *string           `json:"url"`
	Argv     []string          `json:"argv"`
	Metrics  *events.Metrics   `json:"metrics"`
	Accuracy *events.Scorecard `json:"accuracy"`
	// NoisePct is the standard deviation of the objective between its launches, and those of later anchors where it had only two.
	NoisePct *float64 `json:"noise_pct"`
	// FlipPct is the share of its answers that differ between two launches.
	FlipPct *float64 `json:"flip_pct"`
	// Fidelity compares the replies of its second launch with those of its first.
	Fidelity *events.FidelityTest `json:"fidelity"`
	// Capacity is null unless that is the objective.
	Capacity *Capacity `json:"capacity"`
}

// Verdict is the verdict on one variant.
type Verdict struct {
	// ID is the id of the verdict's event.
	ID string `json:"id"`
	// Argv is what ran; null for a variant that was never launched.
	Argv []string `json:"argv"`
	// Origin is plan, proposal, import, earlier, search, or probe. A probe is a single launch that only guides the search, and
	// is never kept.
	Origin events.Origin `json:"origin"`
	// Note is the variant's note. For a variant from the search, it lists the settings that were changed.
	Note string `json:"note"`
	events.VerdictReached
}

// Best is the recipe: the user's line with every KEEP applied, at the line's own address.
type Best struct {
	// Argv is the recipe's words. In the summary of a session of rules version 1 it is the last trial's, with that trial's address.
	Argv  []string          `json:"argv"`
	Env   map[string]string `json:"env"`
	Unset []string          `json:"unset"`
	Stack []string          `json:"stack"`
	// Dir is the folder to run it in; null when it runs in any.
	Dir *string `json:"dir"`
	// Recipe is the folder, variables and arguments as one line for sh.
	Recipe *string `json:"recipe"`
	// Diff is how the recipe differs from the user's line. It is null when there is no recipe.
	Diff []recipe.Change `json:"diff"`
	// Shares estimates what each change contributes to the gain, the largest first.
	Shares []Share `json:"shares"`
	// Notes say what had to be chosen for the recipe, such as a port that the line leaves open.
	Notes []string `json:"notes"`
	// AccuracyChecked is false when some KEEP's accuracy was not checked.
	AccuracyChecked bool `json:"accuracy_checked"`
}

// Validation is the session's main result: the best launch against the baseline, measured on fresh pairs of launches.
type Validation struct {
	// ID is the id of the validation's event; null when there has been none.
	ID *string `json:"id"`
	events.Comparison
	BaselineMetrics *events.Metrics `json:"baseline_metrics"`
	// Reused is true when the pairs are those of the only KEEP, whose win was too clear to need fresh ones.
	Reused bool `json:"reused"`
	// Confirmed is true when the whole interval is above zero, or when there is no gain to state because only the best meets the limits at any rate.
	Confirmed bool `json:"confirmed"`
	// Notes are warnings to read with the gain. One that is only a code is explained under that code in the session's
	// notes.
	Notes []string `json:"notes"`
}

// Count returns how many verdicts have that outcome.
func (s *Document) Count(outcome events.Outcome) int {
	n := 0
	for _, v := range s.Verdicts {
		if v.Outcome == outcome {
			n++
		}
	}
	return n
}

// Charged is ChargedS as a duration.
func (s *Document) Charged() time.Duration { return time.Duration(s.ChargedS * float64(time.Second)) }

// Unconfirmed reports whether the recipe holds changes whose combined gain no validation has shown.
func (s *Document) Unconfirmed() bool {
	return len(s.Best.Stack) > 0 && s.Mode != events.ModeRegression && !s.Validation.Confirmed
}

// KeptUnchecked reports whether Gainsay kept a variant with no check of its answers.
func (s *Document) KeptUnchecked() bool {
	return s.Imported == nil && slices.ContainsFunc(s.Verdicts, func(v Verdict) bool { return v.KeptUnchecked() })
}

// CheckWasVoid reports whether that happened although the plan asked for a check. Version 1 of the rules allowed it,
// where the baseline scored too low for a drop to show.
func (s *Document) CheckWasVoid() bool {
	return (s.Task != nil || s.Fidelity != nil) && s.KeptUnchecked()
}

// Regression is the result of a session in regression mode.
type Regression int

// The results, from best to worst.
const (
	Passed Regression = iota
	Inconclusive
	Regressed
)

// Regression returns the worst result among the variants.
func (s *Document) Regression() Regression {
	worst := Passed
	if len(s.Pending) > 0 || s.CheckWasVoid() {
		worst = Inconclusive
	}
	for _, v := range s.Verdicts {
		worst = max(worst, v.Regression())
	}
	return worst
}

// Regression returns what the verdict means in regression mode.
func (v Verdict) Regression() Regression {
	switch v.Reason {
	case events.NoRegression, events.LimitsMet, events.Duplicate:
		return Passed
	case events.GainUnproven, events.GuardUnproven, events.AccuracyUnproven, events.FidelityUnproven, events.OutOfBudget:
		return Inconclusive
	}
	return Regressed
}

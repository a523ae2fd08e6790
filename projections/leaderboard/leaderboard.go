// Package leaderboard answers "which session served this fastest?".
//
// It ranks sessions together only when they share a model, workload, mode and objective. Their hardware may differ,
// and is shown. Another tool's figures are ranked only among themselves. A session that cannot be ranked is listed
// separately, with the reason.
package leaderboard

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"gainsay/events"
)

// Leaderboard lists each session that measures speed exactly once.
type Leaderboard struct {
	// Boards are ordered by model, and those with evidence come first.
	Boards []Board `json:"boards"`
	// Apart holds the sessions that cannot be ranked, in the order given.
	Apart []Entry `json:"apart"`
}

// Board ranks the sessions that were measured under the same conditions.
type Board struct {
	Conditions
	// Entries are best first.
	Entries []Entry `json:"entries"`
}

// Conditions is what sessions must share to be ranked together.
type Conditions struct {
	// Model is the baseline's. Weights are matched by hash where one was taken, and otherwise by name.
	Model       string  `json:"model"`
	ModelSHA256 *string `json:"model_sha256"`
	// Workload describes the traffic in a few words, with whatever sets it apart from another board's. WorkloadID covers every setting that shapes it.
	Workload      string      `json:"workload"`
	WorkloadID    string      `json:"workload_id"`
	BenchmarkMode string      `json:"benchmark_mode"`
	Mode          events.Mode `json:"mode"`
	GradedOn      string      `json:"graded_on"`
	LowerIsBetter bool        `json:"lower_is_better"`
	PerGPU        bool        `json:"per_gpu"`
	// Limits are the limits of the objective throughput_at_limits; null for any other objective.
	Limits map[string]float64 `json:"limits"`
	// Evidence is false for another tool's figures.
	Evidence bool `json:"evidence"`

	// settings holds what WorkloadID covers, by key.
	settings map[string]json.RawMessage
}

// Entry is one session.
type Entry struct {
	// Rank counts from 1, and equal values share one. It is null for a session that cannot be ranked.
	Rank      *int      `json:"rank"`
	Session   string    `json:"session"`
	Name      string    `json:"name"`
	StartedAt time.Time `json:"started_at"`
	Hardware  *string   `json:"hardware"`
	// GPUs is how many devices the best launch took; null when that was not recorded.
	GPUs   *int    `json:"gpus"`
	Engine *string `json:"engine"`
	// GradedOn is the objective that Value, Baseline and GainPct measure.
	GradedOn *string `json:"graded_on"`
	// Value is the best launch's figure in the validation, or the baseline's when nothing was kept.
	Value           *float64    `json:"value"`
	Baseline        *float64    `json:"baseline"`
	GainPct         *float64    `json:"gain_pct"`
	GainIntervalPct *[2]float64 `json:"gain_interval_pct"`
	Stack           []string    `json:"stack"`
	// Weights are the best launch's model, when a KEEP replaced the baseline's; otherwise null.
	Weights *events.Model `json:"weights"`
	// Evidence is false for another tool's figures.
	Evidence bool `json:"evidence"`
	// Notes are warnings to read with Value.
	Notes []string `json:"notes"`
	// Reason and Detail say why the session cannot be ranked; both are null when it has a rank.
	Reason *Reason `json:"reason"`
	Detail *string `json:"detail"`

	conditions Conditions
}

// Reason is why a session has no rank.
type Reason string

// The reasons. A session gets the first that applies.
const (
	Withdrawn        Reason = "withdrawn"
	Simulated        Reason = "simulated"
	Running          Reason = "running"
	NoMeasurement    Reason = "no_measurement"
	UnknownAxis      Reason = "unknown_axis"
	MixedAxis        Reason = "mixed_axis"
	Unvalidated      Reason = "unvalidated"
	LimitsBroken     Reason = "limits_broken"
	UnknownModel     Reason = "unknown_model"
	UnknownWorkload  Reason = "unknown_workload"
	UncheckedWeights Reason = "unchecked_weights"
)

// Rank sorts entries that came from [Of] into their boards. Of equal values, the earlier entry is listed first.
func Rank(entries []Entry) Leaderboard {
	out := Leaderboard{Boards: []Board{}, Apart: []Entry{}}
	boardIndex := map[string]int{}
	for _, e := range entries {
		if e.Reason != nil || e.Value == nil {
			out.Apart = append(out.Apart, e)
			continue
		}
		key := e.conditions.key()
		if _, ok := boardIndex[key]; !ok {
			boardIndex[key], out.Boards = len(out.Boards), append(out.Boards, Board{Conditions: e.conditions})
		}
		board := &out.Boards[boardIndex[key]]
		board.Entries = append(board.Entries, e)
	}
	for i := range out.Boards {
		out.Boards[i].rank()
	}
	tellApart(out.Boards)
	slices.SortStableFunc(out.Boards, func(a, b Board) int {
		switch {
		case a.Evidence == b.Evidence:
			return cmp.Compare(a.Model, b.Model)
		case a.Evidence:
			return -1
		}
		return 1
	})
	return out
}

func (b *Board) rank() {
	slices.SortStableFunc(b.Entries, func(x, y Entry) int {
		if b.LowerIsBetter {
			return cmp.Compare(*x.Value, *y.Value)
		}
		return cmp.Compare(*y.Value, *x.Value)
	})
	for i := range b.Entries {
		b.Entries[i].Rank = new(i + 1)
		if i > 0 && *b.Entries[i].Value == *b.Entries[i-1].Value {
			b.Entries[i].Rank = b.Entries[i-1].Rank
		}
	}
}

func (r Conditions) key() string {
	if r.ModelSHA256 != nil {
		r.Model = "" // the same weights may be served under any name
	}
	r.Workload = ""
	return digest(r)
}

// Package lineage answers "what is behind this figure?".
//
// It follows the causes that a verdict or a validation cites, down to request records and answers. Attempts that the
// decision did not use are left out, and so is whatever an attempt recorded after it was revoked. It only gathers the
// evidence: checking it is the job of `gainsay verify`.
package lineage

import (
	"time"

	"gainsay/events"
	"gainsay/projections/evidence"
)

// Trace is one decision with its evidence. Each Event field in it names the event that the part came from.
type Trace struct {
	Session string     `json:"session"`
	Name    string     `json:"name"`
	ID      string     `json:"id"`
	Event   events.Ref `json:"event"`
	Time    time.Time  `json:"time"`
	// Exactly one of Verdict and Validation is null.
	Verdict    *events.VerdictReached     `json:"verdict"`
	Validation *events.ValidationFinished `json:"validation"`
	// Source is null for a validation.
	Source *Source `json:"source"`
	Rule   Rule    `json:"rule"`
	// Earlier is the id of the session that this one continues, or null. None of the evidence comes from there.
	Earlier *string `json:"earlier"`
	// Attempts are those that the decision cites, in the order of their requests.
	Attempts []*AttemptNode `json:"attempts"`
	// Baseline holds the baseline's attempts, which gave the answers and speed that variants are compared with. It is
	// empty for a validation.
	Baseline []*AttemptNode `json:"baseline"`
}

// Source is where a variant came from.
type Source struct {
	// Event is the plan, the proposal, or the search's choice.
	Event  events.Ref    `json:"event"`
	Origin events.Origin `json:"origin"`
	// By is who proposed it; null for any other origin.
	By *string `json:"by"`
	// Note is the variant's note. For a variant from the search, it lists the settings that were changed.
	Note string `json:"note"`
}

// Rule holds the settings that the decision was made under, which were fixed when the session started.
type Rule struct {
	Event   events.Ref     `json:"event"`
	Version int            `json:"version"`
	Grading events.Grading `json:"grading"`
	// MaxDivergence is null without the fidelity check, and Task and MaxDropPct without a task.
	MaxDivergence *float64 `json:"max_divergence"`
	Task          *string  `json:"task"`
	MaxDropPct    *float64 `json:"max_drop_pct"`
}

// AttemptNode is one attempt in the tree of evidence.
type AttemptNode struct {
	// Event is the request.
	Event   events.Ref             `json:"event"`
	Attempt string                 `json:"attempt"`
	Purpose events.Purpose         `json:"purpose"`
	Stack   []string               `json:"stack"`
	Claim   *events.AttemptClaimed `json:"claim"`
	// Head is the attempt's last event that counts.
	Head events.Ref `json:"head"`
	// Measured is true when the attempt's measurements count. Its answers may count even when it is false.
	Measured bool         `json:"measured"`
	Trials   []*TrialNode `json:"trials"`
}

// TrialNode is one launch of an attempt.
type TrialNode struct {
	Event   events.Ref         `json:"event"`
	Side    events.Side        `json:"side"`
	Argv    []string           `json:"argv"`
	Env     map[string]string  `json:"env"`
	Ready   *events.TrialReady `json:"ready"`
	Loads   []*Load            `json:"loads"`
	Replies []*Reply           `json:"replies"`
	Answers []*Answer          `json:"answers"`
	Ended   *events.TrialEnded `json:"ended"`
}

// Load is one measurement. Event and Metrics are null for one that was cut short.
type Load struct {
	Event     *events.Ref     `json:"event"`
	Requested events.Load     `json:"requested"`
	Metrics   *events.Metrics `json:"metrics"`
	// Result is the result file of a script or an outside client. Those record no requests, so Batches is then empty.
	Result  *events.Blob `json:"result"`
	Batches []Batch      `json:"batches"`
	// Counters holds how much the engine's own counters rose.
	Counters map[string]float64 `json:"counters"`
}

// Batch is the request records of one event.
type Batch struct {
	Event    events.Ref       `json:"event"`
	Requests []events.Request `json:"requests"`
}

// Reply is a reply to one request of the fidelity check.
type Reply struct {
	Event events.Ref `json:"event"`
	events.ReplyRecorded
	// Comparison is null when none was admitted.
	Comparison *events.ReplyComparison `json:"comparison"`
	// Reference is the baseline's reply that it was compared with, and Harm how far it is from that. In JSON, Request leads to it.
	Reference *Reply        `json:"-"`
	Harm      evidence.Harm `json:"-"`
}

// Answer is one question's replies, and their grade.
type Answer struct {
	Event events.Ref `json:"event"`
	events.ItemAnswered
	// Status and Detail are null when no grade was admitted.
	Status *events.Status `json:"status"`
	Detail *string        `json:"detail"`
	// BaselineStatus is that of the baseline's first answer to the same question.
	BaselineStatus *events.Status `json:"baseline_status"`
}

// Flipped reports whether exactly one of this answer and the baseline's is correct.
func (a *Answer) Flipped() bool {
	return a.Status != nil && a.BaselineStatus != nil && (*a.Status == events.Correct) != (*a.BaselineStatus == events.Correct)
}

package events

import "time"

// Purpose is why an attempt was requested.
type Purpose string

// The purposes.
const (
	ForBaseline   Purpose = "baseline"
	ForScreen     Purpose = "screen"
	ForPair       Purpose = "pair"
	ForAccuracy   Purpose = "accuracy"
	ForValidation Purpose = "validation"
	ForSweep      Purpose = "sweep"
)

// Side is a trial's part in a comparison.
type Side string

// The sides.
const (
	Anchor    Side = "anchor"
	Candidate Side = "candidate"
)

// TrialRequested grants one attempt: its trials run in order, back to back, under one lease on one slot.
type TrialRequested struct {
	// Attempt is unique in the session, and names the chain that holds the evidence.
	Attempt string  `json:"attempt"`
	Purpose Purpose `json:"purpose"`
	// Variant is null unless the attempt is about one variant.
	Variant *string `json:"variant"`
	// Trials has one entry or two. At most one of them has Questions.
	Trials []Trial `json:"trials"`
	// TimeLimit is what the budget can spare for the whole attempt.
	TimeLimit *time.Duration `json:"time_limit_ns"`
}

// Trial is one launch: its loads run in order, and then its questions are asked.
type Trial struct {
	Side      Side       `json:"side"`
	Launch    Launch     `json:"launch"`
	Loads     []Load     `json:"loads"`
	Questions *Questions `json:"questions"`
}

// EvidenceAdmitted makes an attempt's chain, or its scoring, count up to Head.
type EvidenceAdmitted struct {
	Attempt string `json:"attempt"`
	// Writer is launcher or scorer.
	Writer Writer `json:"writer"`
	Head   Ref    `json:"head"`
}

// AttemptRevoked takes an attempt back. Its measurements never count. Its
// answers up to Head still do, and whatever arrives later is kept and ignored.
type AttemptRevoked struct {
	Attempt string `json:"attempt"`
	// Reason is lease_expired or stopped.
	Reason string `json:"reason"`
	// Head is null when nobody had claimed the attempt.
	Head *Ref `json:"head"`
}

// The reasons for revoking an attempt.
const (
	RevokedByLease = "lease_expired"
	RevokedByStop  = "stopped"
)

// MeasurementSized fixes the number of requests, where the plan left it open.
type MeasurementSized struct {
	Requests int    `json:"requests"`
	Basis    string `json:"basis"`
}

// BaselineEstablished fixes the reference of the session.
type BaselineEstablished struct {
	// Metrics are those of the median launch.
	Metrics  *Metrics `json:"metrics"`
	Launches int      `json:"launches"`
	// NoisePct is the standard deviation of the objective between launches.
	NoisePct *float64   `json:"noise_pct"`
	Accuracy *Scorecard `json:"accuracy"`
	// FlipPct is the share of answers that differ between the baseline's two sittings.
	FlipPct *float64 `json:"flip_pct"`
}

// CycleStarted begins another round of variants, validation and sweep. The first is cycle 0 and has no event.
type CycleStarted struct {
	Cycle int `json:"cycle"`
}

// WindDownStarted ends the trying of variants. The validation still runs.
type WindDownStarted struct {
	// StopReason is time_exhausted or user_stop_requested.
	StopReason string `json:"stop_reason"`
}

// NoteRecorded is something that a reader of the session should know.
type NoteRecorded struct {
	Code string `json:"code"`
	Text string `json:"text"`
}

// The codes of notes.
const (
	NoteEvalInfrastructure    = "eval_infrastructure_suspected"
	NoteAccuracyUninformative = "accuracy_uninformative"
	NoteAccuracyUnresolvable  = "accuracy_margin_unresolvable"
)

// SessionStatus is the state of a session as a whole.
type SessionStatus string

// The statuses of a session.
const (
	StatusRunning   SessionStatus = "running"
	StatusCompleted SessionStatus = "completed"
	StatusDegraded  SessionStatus = "degraded"
	StatusFailed    SessionStatus = "failed"
	StatusAborted   SessionStatus = "aborted"
	StatusWithdrawn SessionStatus = "withdrawn"
)

// SessionEnded is the last decision.
type SessionEnded struct {
	Status     SessionStatus `json:"status"`
	StopReason string        `json:"stop_reason"`
	Detail     string        `json:"detail"`
}

// Count returns how many questions the ranges hold.
func (q *Questions) Count() int {
	n := 0
	for _, r := range q.Ranges {
		n += r.Max - r.Min + 1
	}
	return n
}

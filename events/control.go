package events

// RulesVersion is the version of the rules by which this build decides. Any change to what the rules conclude
// from the same evidence needs a new version, and the old behaviour has to stay for the sessions that name the old one.
//
// Version 1 stored a sentence with each conclusion, and recorded no [Syntax]. Version 2 reaches the same verdicts.
const RulesVersion = 2

// SessionStarted opens a session and fixes everything that it depends on.
type SessionStarted struct {
	Plan Plan `json:"plan"`
	// Rules is the version of the rules that the session starts under.
	Rules int `json:"rules"`
	// Version and Commit identify the build of Gainsay that started the session.
	Version string  `json:"version"`
	Commit  *string `json:"commit"`
	Owner   string  `json:"owner"`
}

// StopRequested asks the gate to wind the session down.
type StopRequested struct {
	By string `json:"by"`
}

// SessionWithdrawn says that the session's figures should not be used. It deletes nothing.
type SessionWithdrawn struct {
	By     string `json:"by"`
	Reason string `json:"reason"`
}

// EvaluationDescribed holds what a user said about an evaluation. It changes no grade.
type EvaluationDescribed struct {
	// Model and Runtime are its row and column in a matrix.
	Model   *string `json:"model"`
	Runtime *string `json:"runtime"`
	// BaselineScore is a score from elsewhere to compare it with.
	BaselineScore *float64 `json:"baseline_score"`
}

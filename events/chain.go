package events

import "regexp"

// Writer is the role that appends to a chain.
type Writer string

// The writers.
const (
	Operator Writer = "operator"
	Gate     Writer = "gate"
	Launcher Writer = "launcher"
	Scorer   Writer = "scorer"
	Report   Writer = "report"
)

// Chain names a sequence of events that one role appends to.
type Chain struct {
	Session string
	Writer  Writer
	Name    string
}

// Control is the chain of what people asked of a session.
func Control(session string) Chain { return Chain{session, Operator, "control"} }

// Imports is the chain that holds an imported session.
func Imports(session string) Chain { return Chain{session, Operator, "imports"} }

// Decisions is the chain that has authority over a session.
func Decisions(session string) Chain { return Chain{session, Gate, "decisions"} }

// Attempt is the chain of the evidence from one attempt.
func Attempt(session, attempt string) Chain { return Chain{session, Launcher, attempt} }

// Scoring is the chain of the grades of one attempt's answers.
func Scoring(session, attempt string) Chain { return Chain{session, Scorer, attempt} }

// Documents is the chain of the documents written about a session.
func Documents(session string) Chain { return Chain{session, Report, "documents"} }

// Subject is the NATS subject that the chain is stored under.
func (c Chain) Subject() string {
	return "gainsay." + c.Session + "." + string(c.Writer) + "." + c.Name
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)

// ValidName reports whether a session, a writer or a chain may have that name.
// It is one token of a subject, so it has no dot, space or wildcard.
func ValidName(name string) bool { return namePattern.MatchString(name) }

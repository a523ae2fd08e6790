package sharedstate

import (
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
)

// Attempt is one lease on one slot, and the evidence that came of it.
type Attempt struct {
	Request Fact[events.TrialRequested]
	// Index is its position in State.Attempts, and Cycle the session's when it was requested.
	Index, Cycle int
	// RequestedAt and ClosedAt are indexes in the decision chain.
	RequestedAt, ClosedAt int

	Claim  Fact[events.AttemptClaimed]
	Trials []Trial
	Ended  Fact[events.AttemptEnded]
	// Head is the latest event of its chain.
	Head   events.Ref
	Scored Fact[events.EvalScored]

	Admitted bool
	Revoked  *events.AttemptRevoked
	// Grades is empty until the scoring has been admitted.
	Grades []events.Grade

	gradesAdmitted bool
	pending        []events.Grade
	// positions finds the chain's events by hash until the attempt is settled.
	positions map[string]position
}

// position is where an event stands in its attempt's chain.
type position struct {
	index int
	// alive is the last moment at which the launcher is known to have been at work.
	alive time.Time
}

// Trial is one launch: what was asked for, and what has been recorded.
type Trial struct {
	events.Trial
	Started  Fact[events.TrialStarted]
	Ready    Fact[events.TrialReady]
	Measured []*events.LoadMeasured
	Ended    Fact[events.TrialEnded]
	// Requests counts the requests recorded, and Answered the answers.
	Requests, Answered int
	// The answers began at AnswersFrom, and have taken Answering so far.
	AnswersFrom time.Time
	Answering   time.Duration
}

// Closed reports whether the decision chain has admitted or revoked the attempt.
func (a *Attempt) Closed() bool { return a.Admitted || a.Revoked != nil }

// Settled reports whether nothing more about the attempt can come to count.
func (a *Attempt) Settled() bool {
	unclaimed := a.Revoked != nil && a.Revoked.Head == nil
	return a.Closed() && (a.Asking() == nil || unclaimed || a.gradesAdmitted)
}

// Asking returns the trial that has questions, or nil.
func (a *Attempt) Asking() *Trial {
	for i := range a.Trials {
		if a.Trials[i].Questions != nil {
			return &a.Trials[i]
		}
	}
	return nil
}

// Side returns the trial on that side, or nil.
func (a *Attempt) Side(side events.Side) *Trial {
	for i := range a.Trials {
		if a.Trials[i].Side == side {
			return &a.Trials[i]
		}
	}
	return nil
}

// Failure returns what cut an admitted attempt short, or nil.
func (a *Attempt) Failure() *events.Failure {
	if !a.Admitted {
		return nil
	}
	return a.Ended.Data.Failure
}

// LaunchFailure returns the failure of an admitted attempt's trial on that side, if its configuration is to blame.
func (a *Attempt) LaunchFailure(side events.Side) *events.Failure {
	t := a.Side(side)
	if !a.Admitted || t == nil || !t.Ended.Known() {
		return nil
	}
	if f := t.Ended.Data.Failure; f != nil && f.Cause.BlamesLaunch() {
		return f
	}
	return nil
}

// OutOfTime reports whether an admitted attempt was cut short by its time limit.
func (a *Attempt) OutOfTime() bool {
	f := a.Failure()
	return f != nil && f.Cause == events.OutOfTime
}

// Ungraded reports whether an attempt ran to its end and yet has questions without a grade.
func (a *Attempt) Ungraded() bool {
	t := a.Asking()
	return t != nil && a.Admitted && a.Failure() == nil && len(a.Grades) < t.Questions.Count()
}

// HostFault says how the host failed a closed attempt, or is empty. An
// interruption is no fault: someone chose to resume after it.
func (a *Attempt) HostFault() string {
	if a.Revoked != nil && a.Revoked.Reason == events.RevokedByLease {
		return "its launcher fell silent for longer than its lease"
	}
	if f := a.Failure(); f != nil && (f.Cause == events.PortTaken || f.Cause == events.GPUOccupied || f.Cause == events.HostError) {
		return f.String()
	}
	return ""
}

// Measured reports whether the attempt's measurements count. They do when it
// was admitted with every load of every trial, even if it was cut short after them.
func (a *Attempt) Measured() bool {
	for i := range a.Trials {
		if t := &a.Trials[i]; len(t.Loads) == 0 || len(t.Measured) < len(t.Loads) {
			return false
		}
	}
	return a.Admitted
}

func (s *State) applyEvidence(a *Attempt, e *events.Event) error {
	if _, ok := e.Data.(*events.TrialStarted); ok {
		s.Launches++
	}
	if e.Chain.Writer == events.Scorer {
		a.applyScoring(e)
		return nil
	}
	if a.Closed() || a.Ended.Known() {
		return nil
	}
	here := position{e.Index, e.Time}
	switch data := e.Data.(type) {
	case *events.AttemptClaimed:
		a.Claim = fact(e, data)
	case *events.AttemptEnded:
		a.Ended = fact(e, data)
		if data.Failure != nil && data.Failure.Cause == events.LauncherLost {
			// A restarted launcher wrote this, so the time in between is not charged to the budget.
			here.alive = a.positions[a.Head.Hash].alive
		}
	case *events.TrialReady:
		s.Simulated = s.Simulated || data.Simulated
	}
	if a.positions == nil {
		a.positions = map[string]position{}
	}
	a.Head, a.positions[e.Hash] = e.Ref(), here

	i, ok := trialOf(e.Data)
	if !ok {
		return nil
	}
	if i < 0 || i >= len(a.Trials) {
		return errors.Newf("attempt %s has no trial %d", e.Chain.Name, i)
	}
	a.Trials[i].apply(e)
	return nil
}

func trialOf(p events.Payload) (int, bool) {
	switch data := p.(type) {
	case *events.TrialStarted:
		return data.Trial, true
	case *events.TrialReady:
		return data.Trial, true
	case *events.RequestsRecorded:
		return data.Trial, true
	case *events.LoadMeasured:
		return data.Trial, true
	case *events.ItemAnswered:
		return data.Trial, true
	case *events.TrialEnded:
		return data.Trial, true
	}
	return 0, false
}

func (t *Trial) apply(e *events.Event) {
	switch data := e.Data.(type) {
	case *events.TrialStarted:
		t.Started, t.AnswersFrom = fact(e, data), e.Time
	case *events.TrialReady:
		t.Ready, t.AnswersFrom = fact(e, data), e.Time
	case *events.RequestsRecorded:
		t.Requests += data.Len()
	case *events.LoadMeasured:
		t.Measured, t.AnswersFrom = append(t.Measured, data), e.Time
	case *events.ItemAnswered:
		t.Answered, t.Answering = t.Answered+1, e.Time.Sub(t.AnswersFrom)
	case *events.TrialEnded:
		t.Ended = fact(e, data)
	}
}

func (a *Attempt) applyScoring(e *events.Event) {
	if a.Scored.Known() || a.Settled() {
		return
	}
	switch data := e.Data.(type) {
	case *events.AnswersGraded:
		a.pending = append(a.pending, data.Grades...)
	case *events.EvalScored:
		a.Scored = fact(e, data)
	}
}

// admitGrades leaves out the grades of answers that came after a revocation.
func (a *Attempt) admitGrades() {
	head := a.Head
	if a.Revoked != nil && a.Revoked.Head != nil {
		head = *a.Revoked.Head
	}
	last := a.positions[head.Hash].index
	for _, g := range a.pending {
		if at, ok := a.positions[g.Answer.Hash]; ok && at.index <= last {
			a.Grades = append(a.Grades, g)
		}
	}
	a.gradesAdmitted = true
}

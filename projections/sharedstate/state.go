// Package sharedstate folds a session's events into what the gate decides on:
// the plan, the attempts with their evidence, and the decisions so far.
//
// The fold is pure. Evidence is visible as soon as it arrives, so that people
// can follow a session, but it counts only once the decision chain has admitted
// it: see [Attempt.Settled]. Request records and reply texts are not kept.
package sharedstate

import (
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/projections/evidence"
)

// State is one session. The zero value is a session before its first event.
// Only [State.Apply] may change it.
type State struct {
	Session string
	Started evidence.Fact[events.SessionStarted]
	// Rules is the version of the rules that the session is now under.
	Rules int
	Stop  evidence.Fact[events.StopRequested]
	// Stops counts the requests to stop.
	Stops     int
	Withdrawn evidence.Fact[events.SessionWithdrawn]
	Described evidence.Fact[events.EvaluationDescribed]
	// Imported is known for another tool's results. That one event also stands for Started, with
	// a plan that has only a name, and for Ended.
	Imported evidence.Fact[events.SessionImported]

	// LastDecision is the head of the decision chain.
	LastDecision *events.Event
	// Attempts are in the order of their requests.
	Attempts []*Attempt
	// Unsettled holds those that the gate is still waiting for: they are running, or their answers are being graded.
	Unsettled []*Attempt
	// HostFaults holds the latest unbroken run of attempts that failed because of their hosts.
	HostFaults []*Attempt
	// Charged is the time during which at least one admitted or revoked attempt was running.
	Charged  time.Duration
	Capacity evidence.Fact[events.CapacityObserved]
	Hardware evidence.Fact[events.HardwarePinned]
	// Launches counts every trial that was started, and Simulated says that one of them was the simulator.
	Launches  int
	Simulated bool

	Size     evidence.Fact[events.MeasurementSized]
	Baseline evidence.Fact[events.BaselineEstablished]
	// Variants are those of the plan, and then those that were queued. Verdicts are in the same order.
	Variants []Variant
	Verdicts []evidence.Fact[events.VerdictReached]
	// Proposals are waiting for the gate to queue them.
	Proposals []evidence.Fact[events.VariantsProposed]
	// SearchPause is known once the search has nothing more for this cycle.
	SearchPause evidence.Fact[events.SearchPaused]
	// Stack names the variants that make up Best, which starts as the baseline.
	Stack []string
	Best  events.Launch

	ValidationPlan evidence.Fact[events.ValidationPlanned]
	Validation     evidence.Fact[events.ValidationFinished]
	// Validations also holds those of earlier stacks, oldest first.
	Validations []evidence.Fact[events.ValidationFinished]
	Sweep       evidence.Fact[events.SweepFinished]
	// Cycle counts from 0, and Swept says that its sweep is over.
	Cycle int
	Swept bool
	// SweepFailures rises with each failed sweep, and a success resets it.
	SweepFailures int

	Notes    []events.NoteRecorded
	WindDown evidence.Fact[events.WindDownStarted]
	Ended    evidence.Fact[events.SessionEnded]

	withoutLogProbs *events.Plan

	busy      []span
	tried     map[string]string
	byName    map[string]int
	byID      map[string]*Attempt
	bySubject map[subject][]*Attempt
}

// subject is what an attempt is about: a variant, or else a purpose.
type subject struct {
	variant string
	purpose events.Purpose
}

// Plan returns the plan that is in force. That is the one that the session started with, unless its baseline
// has turned out to give no log-probabilities: see [events.Plan.WithoutLogProbs]. The session must have started.
func (s *State) Plan() *events.Plan {
	if s.withoutLogProbs != nil {
		return s.withoutLogProbs
	}
	return &s.Started.Data.Plan
}

// ReplacePlan puts another plan in force, in a copy of a state that is to be judged under other rules.
func (s *State) ReplacePlan(plan events.Plan) {
	s.Started.Data, s.withoutLogProbs = new(*s.Started.Data), nil
	s.Started.Data.Plan = plan
}

// Status returns the state of the session as a whole.
func (s *State) Status() events.SessionStatus {
	switch {
	case s.Withdrawn.Known():
		return events.StatusWithdrawn
	case s.Ended.Known():
		return s.Ended.Data.Status
	}
	return events.StatusRunning
}

// OfVariant returns a variant's attempts, oldest first.
func (s *State) OfVariant(name string) []*Attempt { return s.bySubject[subject{variant: name}] }

// OfPurpose returns the baseline, validation or sweep attempts, oldest first.
func (s *State) OfPurpose(p events.Purpose) []*Attempt { return s.bySubject[subject{purpose: p}] }

// Open returns the oldest attempt that the gate is waiting for, or nil.
func (s *State) Open() *Attempt {
	if len(s.Unsettled) == 0 {
		return nil
	}
	return s.Unsettled[0]
}

// Stopped reports whether the gate has acted on a user's request to stop.
func (s *State) Stopped() bool {
	return s.WindDown.Known() && s.WindDown.Data.StopReason == events.StopByUser
}

// Searching reports whether the search may still queue variants in this cycle.
func (s *State) Searching() bool {
	return s.Plan().Search != nil && s.Baseline.Known() && !s.SearchPause.Known() && !s.WindDown.Known()
}

// Pinned reports whether new attempts are tied to one kind of hardware. The first
// claim pins it. If that host fails before it has given any evidence, the pin
// lapses, so that one broken machine of a rare kind cannot strand the session.
func (s *State) Pinned() bool {
	gaveEvidence := func(a *Attempt) bool { return a.Measured() || a.HasScores() }
	return s.Hardware.Known() && (len(s.HostFaults) == 0 || slices.ContainsFunc(s.OfPurpose(events.ForBaseline), gaveEvidence))
}

// ModelFor returns the model that began the baseline's sitting which a request goes on with, or nil.
func (s *State) ModelFor(request *events.TrialRequested) *events.Model {
	if s.Rules < 2 || request.Purpose != events.ForBaseline || len(request.Trials) == 0 {
		return nil
	}
	next := request.Trials[0]
	for _, a := range s.OfPurpose(events.ForBaseline) {
		if t := a.Asking(); t != nil && next.Questions != nil && t.Questions.Sitting == next.Questions.Sitting && t.Ready.Known() && len(a.Grades) > 0 {
			return &t.Ready.Data.Model
		}
		if t := a.Replying(); t != nil && next.Fidelity != nil && t.Fidelity.Sitting == next.Fidelity.Sitting && t.Ready.Known() && len(a.Comparisons) > 0 {
			return &t.Ready.Data.Model
		}
	}
	return nil
}

// BaselineThinks reports whether most replies had reasoning in one of the baseline's launches. A revoked launch
// does not count, since it may still be answering.
func (s *State) BaselineThinks() bool {
	return s.Rules >= 2 && slices.ContainsFunc(s.OfPurpose(events.ForBaseline), func(a *Attempt) bool {
		t := a.Asking()
		return t != nil && a.Revoked == nil && len(a.Grades) > 0 && 2*t.Reasoned > t.Answered
	})
}

// InFleet reports whether a fleet runs the session's attempts.
func (s *State) InFleet() bool { return s.Capacity.Known() && s.Capacity.Data.Box == nil }

// Box returns the GPUs that `run` has taken to work side by side, or nil.
func (s *State) Box() *events.Box {
	if !s.Capacity.Known() {
		return nil
	}
	return s.Capacity.Data.Box
}

// Attempt returns the attempt with that id, or nil.
func (s *State) Attempt(id string) *Attempt { return s.byID[id] }

// Tried names the variant whose verdict was about the launch with that fingerprint, or is empty.
func (s *State) Tried(fingerprint string) string { return s.tried[fingerprint] }

// Apply folds in the session's next event, in log order.
func (s *State) Apply(e *events.Event) error {
	var err error
	switch {
	case e.Chain.Writer == events.Operator:
		s.applyControl(e)
	case !s.Started.Known():
		err = errors.New("the session has not started")
	case s.Imported.Known() && e.Chain.Writer != events.Report:
		err = errors.New("an imported session has no decisions or evidence")
	case e.Chain.Writer == events.Gate:
		s.LastDecision = e
		err = s.applyDecision(e)
	case e.Chain.Writer == events.Launcher || e.Chain.Writer == events.Scorer:
		// Evidence that nobody asked for is kept in the log, and never counts.
		if a := s.byID[e.Chain.Name]; a != nil {
			err = s.applyEvidence(a, e)
		}
	}
	if err != nil {
		return errors.Wrapf(err, "event %s (%s)", e.ID, e.Type)
	}
	return nil
}

func (s *State) applyControl(e *events.Event) {
	switch data := e.Data.(type) {
	case *events.SessionStarted:
		if !s.Started.Known() {
			s.Session, s.Started, s.Best = e.Chain.Session, evidence.FactOf(e, data), data.Plan.Server.Baseline
			s.Rules = data.Rules
			s.tried, s.byName = map[string]string{}, map[string]int{}
			for _, v := range data.Plan.Variants {
				s.addVariant(Variant{Variant: v, earlierRecipe: data.Plan.Earlier.IsRecipe(v.Name)})
			}
			s.byID, s.bySubject = map[string]*Attempt{}, map[subject][]*Attempt{}
		}
	case *events.SessionImported:
		if !s.Started.Known() {
			plan := events.Plan{Name: data.Name, Grading: events.Grading{Mode: events.ModeTune}}
			s.Session, s.Imported, s.Simulated = e.Chain.Session, evidence.FactOf(e, data), data.Simulated
			s.Started = evidence.FactOf(e, &events.SessionStarted{Plan: plan, Version: data.Version, Commit: data.Commit, Owner: data.Owner})
			s.Ended = evidence.FactOf(e, &events.SessionEnded{Status: data.Status, StopReason: data.StopReason})
		}
	case *events.EvaluationDescribed:
		s.Described = evidence.FactOf(e, data)
	case *events.VariantsProposed:
		s.Proposals = append(s.Proposals, evidence.FactOf(e, data))
	case *events.StopRequested:
		s.Stop, s.Stops = evidence.FactOf(e, data), s.Stops+1
	case *events.SessionWithdrawn:
		s.Withdrawn = evidence.FactOf(e, data)
	}
}

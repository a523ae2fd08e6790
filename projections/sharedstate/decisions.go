package sharedstate

import (
	"slices"

	"github.com/cockroachdb/errors"

	"gainsay/events"
)

func (s *State) applyDecision(e *events.Event) error {
	switch data := e.Data.(type) {
	case *events.TrialRequested:
		s.grant(fact(e, data))
	case *events.EvidenceAdmitted:
		return s.admit(data)
	case *events.AttemptRevoked:
		return s.revoke(data)
	case *events.MeasurementSized:
		s.Size = fact(e, data)
	case *events.BaselineEstablished:
		s.Baseline = fact(e, data)
	case *events.VerdictReached:
		return s.record(fact(e, data))
	case *events.ValidationPlanned:
		s.ValidationPlan, s.Validation = fact(e, data), Fact[events.ValidationFinished]{}
	case *events.ValidationFinished:
		s.Validation = fact(e, data)
	case *events.SweepFinished:
		s.Sweep, s.Swept = fact(e, data), true
		switch data.Status {
		case events.SweepFailed:
			s.SweepFailures++
		case events.SweepSucceeded:
			s.SweepFailures = 0
		}
	case *events.CycleStarted:
		s.Cycle, s.Swept = data.Cycle, false
	case *events.NoteRecorded:
		s.Notes = append(s.Notes, *data)
	case *events.WindDownStarted:
		s.WindDown = fact(e, data)
	case *events.SessionEnded:
		s.Ended = fact(e, data)
	}
	return nil
}

func (s *State) grant(request Fact[events.TrialRequested]) {
	a := &Attempt{
		Request: request, Index: len(s.Attempts), Cycle: s.Cycle, Stack: s.Stack,
		Trials: make([]Trial, len(request.Data.Trials)),
	}
	for i := range a.Trials {
		a.Trials[i].Trial = request.Data.Trials[i]
	}
	key := subject{purpose: request.Data.Purpose}
	if request.Data.Variant != nil {
		key = subject{variant: *request.Data.Variant}
	}
	s.Attempts = append(s.Attempts, a)
	s.byID[request.Data.Attempt] = a
	s.bySubject[key] = append(s.bySubject[key], a)
}

func (s *State) admit(data *events.EvidenceAdmitted) error {
	a := s.byID[data.Attempt]
	switch {
	case a == nil:
	case data.Writer == events.Launcher && a.Ended.Ref == data.Head && !a.Closed():
		a.Admitted = true
		s.Charged += a.spent(a.places[data.Head.Hash])
		a.forgetIfSettled()
		return nil
	case data.Writer == events.Scorer && a.Scored.Ref == data.Head && a.Closed():
		a.admitGrades()
		return nil
	}
	return errors.Newf("it admits evidence %s of attempt %s, which the log does not hold", data.Head.ID, data.Attempt)
}

func (s *State) revoke(data *events.AttemptRevoked) error {
	a := s.byID[data.Attempt]
	if a == nil || a.Closed() {
		return errors.Newf("it revokes attempt %s, which is not open", data.Attempt)
	}
	a.Revoked = data
	if data.Head != nil {
		head, ok := a.places[data.Head.Hash]
		if !ok {
			return errors.Newf("it cites evidence %s of attempt %s, which the log does not hold", data.Head.ID, data.Attempt)
		}
		s.Charged += a.spent(head)
	}
	a.forgetIfSettled()
	return nil
}

func (s *State) record(verdict Fact[events.VerdictReached]) error {
	s.Verdicts = append(s.Verdicts, verdict)
	v := verdict.Data
	if v.Outcome != events.Keep {
		return nil
	}
	if v.Launch == nil {
		return errors.New("it keeps a variant that has no launch")
	}
	if s.Plan().Grading.Mode == events.ModeRegression {
		s.Stack = nil // each variant stands alone on the baseline
	}
	s.Stack, s.Best = append(slices.Clip(s.Stack), v.Variant), *v.Launch
	return nil
}

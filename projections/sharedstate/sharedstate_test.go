package sharedstate_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/projections/sharedstate"
)

// story writes a session by hand, so that it can hold what no gate would decide.
type story struct {
	sharedstate.State
	t      *testing.T
	now    time.Time
	count  int
	length map[events.Chain]int
}

func begin(t *testing.T, plan events.Plan) *story {
	s := &story{t: t, length: map[events.Chain]int{}}
	s.add(events.Control("s"), &events.SessionStarted{Plan: plan})
	return s
}

func (s *story) at(minute int) *story {
	s.now = time.Time{}.Add(time.Duration(minute) * time.Minute)
	return s
}

func (s *story) try(chain events.Chain, data events.Payload) (events.Ref, error) {
	s.count++
	id := strconv.Itoa(s.count)
	e := &events.Event{ID: id, Hash: id, Time: s.now, Chain: chain, Index: s.length[chain], Data: data}
	s.length[chain]++
	return e.Ref(), s.Apply(e)
}

func (s *story) add(chain events.Chain, data events.Payload) events.Ref {
	s.t.Helper()
	ref, err := s.try(chain, data)
	testenv.Check(s.t, err)
	return ref
}

func (s *story) decide(data events.Payload) { s.add(events.Decisions("s"), data) }

func (s *story) record(attempt string, data events.Payload) events.Ref {
	return s.add(events.Attempt("s", attempt), data)
}

// claim starts an attempt of one trial with one load.
func (s *story) claim(attempt string, questions *events.Questions) *sharedstate.Attempt {
	s.decide(&events.TrialRequested{Attempt: attempt, Trials: []events.Trial{{Loads: make([]events.Load, 1), Questions: questions}}})
	s.record(attempt, &events.AttemptClaimed{})
	return s.Attempts[len(s.Attempts)-1]
}

// finish ends an attempt, for that cause unless it is empty, and admits it.
func (s *story) finish(attempt string, cause events.Cause) {
	ended := &events.AttemptEnded{}
	if cause != "" {
		ended.Failure = &events.Failure{Cause: cause}
	}
	s.decide(&events.EvidenceAdmitted{Attempt: attempt, Writer: events.Launcher, Head: s.record(attempt, ended)})
}

func TestEvidenceShowsAtOnceAndCountsOnlyWhenAdmitted(t *testing.T) {
	s := begin(t, events.Plan{})
	a := s.claim("a", &events.Questions{})
	s.record("a", &events.LoadMeasured{})
	answer := s.record("a", &events.ItemAnswered{})
	s.add(events.Scoring("s", "a"), &events.AnswersGraded{Grades: []events.Grade{{Answer: answer}}})
	switch {
	case len(a.Trials[0].Measured) != 1:
		t.Fatalf("before its end: len(a.Trials[0].Measured) is %v, want 1", len(a.Trials[0].Measured))
	case a.Measured():
		t.Error("before its end: a.Measured() is true")
	}
	s.finish("a", "")
	scored := s.add(events.Scoring("s", "a"), &events.EvalScored{})
	switch {
	case !a.Measured():
		t.Error("before its scoring is admitted: a.Measured() is false")
	case a.Settled():
		t.Error("before its scoring is admitted: a.Settled() is true")
	case len(a.Grades) > 0:
		t.Errorf("before its scoring is admitted: len(a.Grades) is %v, want 0", len(a.Grades))
	}
	s.decide(&events.EvidenceAdmitted{Attempt: "a", Writer: events.Scorer, Head: scored})
	switch {
	case len(a.Grades) != 1:
		t.Errorf("once it is: len(a.Grades) is %v, want 1", len(a.Grades))
	case s.Open() != nil:
		t.Errorf("once it is: s.Open() is %v, want none", s.Open())
	}
}

func TestARevokedAttemptKeepsOnlyItsAnswersUpToTheHead(t *testing.T) {
	s := begin(t, events.Plan{})
	a := s.claim("a", &events.Questions{})
	s.record("a", &events.LoadMeasured{})
	early, racing := s.record("a", &events.ItemAnswered{Question: 0}), s.record("a", &events.ItemAnswered{Question: 1})
	s.decide(&events.AttemptRevoked{Attempt: "a", Head: &early})
	late := s.record("a", &events.ItemAnswered{Question: 2})
	s.add(events.Scoring("s", "a"), &events.AnswersGraded{Grades: []events.Grade{{Answer: early}, {Answer: racing}, {Answer: late}}})
	s.decide(&events.EvidenceAdmitted{Attempt: "a", Writer: events.Scorer, Head: s.add(events.Scoring("s", "a"), &events.EvalScored{})})
	switch {
	case a.Measured():
		t.Error("a.Measured() is true")
	case len(a.Grades) != 1:
		t.Fatalf("len(a.Grades) is %v, want 1", len(a.Grades))
	case a.Grades[0].Answer != early:
		t.Errorf("a.Grades[0].Answer is %v, want %v", a.Grades[0].Answer, early)
	}
}

func TestOverlappingWorkIsChargedOnceAndDowntimeNever(t *testing.T) {
	s := begin(t, events.Plan{})
	s.at(0).claim("long", nil)
	s.at(1).claim("inside", nil)
	s.at(3).finish("inside", "")
	s.at(4).claim("across", nil)
	s.at(12).finish("across", "")
	s.at(10).finish("long", "") // its host's clock is behind
	s.at(20).claim("lost", nil)
	s.at(23).record("lost", &events.LeaseRenewed{})
	s.at(600).finish("lost", events.LauncherLost)
	s.claim("open", nil)
	s.at(700).record("open", &events.LeaseRenewed{})
	if s.Charged != 15*time.Minute {
		t.Errorf("charged %s, want 0 to 12 and 20 to 23 minutes", s.Charged)
	}
}

func TestHostFaultsAddUpUntilALaunchGetsItsChance(t *testing.T) {
	s := begin(t, events.Plan{})
	for i, c := range []struct {
		cause events.Cause
		want  int
	}{{events.PortTaken, 1}, {events.Interrupted, 1}, {events.HostError, 2}, {events.Crashed, 0}, {events.GPUOccupied, 1}, {"", 0}} {
		s.claim(strconv.Itoa(i), nil)
		s.finish(strconv.Itoa(i), c.cause)
		if len(s.HostFaults) != c.want {
			t.Errorf("after %q there are %d faults, want %d", c.cause, len(s.HostFaults), c.want)
		}
	}
}

func TestAKeepStacksOnlyWhenTuningAndOutdatesTheValidation(t *testing.T) {
	for mode, want := range map[events.Mode][]string{events.ModeTune: {"a", "b"}, events.ModeRegression: {"b"}} {
		s := begin(t, events.Plan{Grading: events.Grading{Mode: mode}, Variants: []events.Variant{{Name: "a"}, {Name: "b"}, {Name: "c"}}})
		s.decide(&events.VerdictReached{Variant: "a", Outcome: events.Keep, Launch: &events.Launch{Argv: []string{"a"}}})
		s.decide(&events.ValidationFinished{Stack: []string{"a"}})
		s.decide(&events.VerdictReached{Variant: "b", Outcome: events.Keep, Launch: &events.Launch{Argv: []string{"b"}}})
		switch {
		case !slices.Equal(s.Stack, want):
			t.Errorf("%s: s.Stack is %q, want %q", mode, s.Stack, want)
		case s.Best.Argv[0] != "b":
			t.Errorf("%s: s.Best.Argv[0] is %v, want %v", mode, s.Best.Argv[0], "b")
		case s.Validation.Known():
			t.Errorf("%s: s.Validation.Known() is true", mode)
		case len(s.Validations) != 1:
			t.Fatalf("%s: len(s.Validations) is %v, want 1", mode, len(s.Validations))
		case len(s.Pending()) != 1:
			t.Fatalf("%s: len(s.Pending()) is %v, want 1", mode, len(s.Pending()))
		}
	}
}

func TestAnEventThatTheLogDoesNotBearOutIsRefused(t *testing.T) {
	elsewhere := events.Ref{ID: "x", Hash: "x"}
	for want, data := range map[string]events.Payload{
		"admits evidence x of attempt a": &events.EvidenceAdmitted{Attempt: "a", Writer: events.Launcher, Head: elsewhere},
		"cites evidence x of attempt a":  &events.AttemptRevoked{Attempt: "a", Head: &elsewhere},
		"attempt b, which is not open":   &events.AttemptRevoked{Attempt: "b"},
		"a variant that has no launch":   &events.VerdictReached{Variant: "v", Outcome: events.Keep},
		`a second variant named "v"`:     &events.VariantQueued{Variant: events.Variant{Name: "v"}},
		"attempt a has no trial 1":       &events.LoadMeasured{Trial: 1},
	} {
		s := begin(t, events.Plan{Variants: []events.Variant{{Name: "v"}}})
		s.claim("a", nil)
		chain := events.Decisions("s")
		if events.TypeOf(data).Writer == events.Launcher {
			chain = events.Attempt("s", "a")
		}
		if _, err := s.try(chain, data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

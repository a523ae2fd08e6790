package verify_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/audit/verify"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/sessionstest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/verdict/decide"
	"gainsay/projections/sharedstate"
)

// honestLog is a session with a large budget that keeps FAST, rejects SLOW, validates and sweeps. Its attempts are
// two of the baseline, FAST's screen (a0003) and pairs (a0004, a0005), SLOW's screen, ALSO's screen and pairs, and then the validation's pairs (a0010, a0011).
func honestLog(t *testing.T) (log []*events.Event) {
	t.Helper()
	plan := decidetest.Plan("FAST", "SLOW", "ALSO")
	plan.Accuracy, plan.Budget, plan.Sweep = decidetest.Task(200), new(10*time.Hour), &events.Sweep{Concurrency: []int{1, 8}}
	s := &decidetest.Session{OnEvent: func(e *events.Event) { log = append(log, testenv.Must(copyOf(e))) }}
	s.Start(plan)
	testenv.Check(t, s.Finish(sessionstest.Speeds(100, map[string]float64{"FAST": 1.2, "SLOW": 0.8, "ALSO": 1.3})))
	return log
}

// copyOf shares nothing with the event, so that a forgery changes it alone.
func copyOf(e *events.Event) (*events.Event, error) {
	sealed := *e
	if err := sealed.Seal(); err != nil {
		return nil, err
	}
	copied, err := events.Decode(sealed.Raw)
	if err == nil {
		copied.Hash = e.Hash
	}
	return copied, err
}

// forgery may change an event, given the state before it, and reports whether it has.
type forgery func(*sharedstate.State, *events.Event) bool

// firstProblem verifies the log up to and including the first event that the forgery changes.
func firstProblem(t *testing.T, forge forgery) string {
	t.Helper()
	var decisions verify.Decisions
	var state sharedstate.State
	for _, e := range honestLog(t) {
		forged := forge(&state, e)
		e.Type = events.TypeOf(e.Data).Name
		problem := decisions.Check(&state, e)
		if forged {
			return problem
		}
		if problem != "" {
			t.Fatalf("the honest event %s is refused: %s", e.ID, problem)
		}
		testenv.Check(t, state.Apply(e))
	}
	t.Fatal("the forgery found no event to change")
	return ""
}

func changing[T any](change func(*T)) forgery {
	return func(_ *sharedstate.State, e *events.Event) bool {
		data, ok := e.Data.(*T)
		if ok {
			change(data)
		}
		return ok
	}
}

func requesting(attempt string, change func(*events.TrialRequested)) forgery {
	return func(s *sharedstate.State, e *events.Event) bool {
		request, ok := e.Data.(*events.TrialRequested)
		return ok && request.Attempt == attempt && changing(change)(s, e)
	}
}

// inPlaceOf puts another decision where the first event of type T is.
func inPlaceOf[T any](other func(*sharedstate.State) events.Payload) forgery {
	return func(s *sharedstate.State, e *events.Event) bool {
		_, ok := e.Data.(*T)
		if ok {
			e.Data = other(s)
		}
		return ok
	}
}

// again repeats an earlier request under the next id.
func again(attempt string) func(*sharedstate.State) events.Payload {
	return func(s *sharedstate.State) events.Payload {
		request := *s.Attempt(attempt).Request.Data
		request.Attempt = fmt.Sprintf("a%04d", len(s.Attempts)+1)
		return &request
	}
}

// dropping revokes a finished attempt in place of admitting it. With early set, the revocation claims to have seen only the claim.
func dropping(attempt, reason string, early bool) forgery {
	return func(s *sharedstate.State, e *events.Event) bool {
		if admitted, ok := e.Data.(*events.EvidenceAdmitted); !ok || admitted.Attempt != attempt {
			return false
		}
		a := s.Attempt(attempt)
		revoked := decide.Revoke(a, reason).Data.(*events.AttemptRevoked)
		if e.Data = revoked; early {
			// The attempt's pauses, of a minute, are far shorter than this lease.
			revoked.Head, a.Claim.Data.Lease = &a.Claim.Ref, time.Hour
		}
		return true
	}
}

func side(r *events.TrialRequested, side events.Side) *events.Trial {
	return &r.Trials[slices.IndexFunc(r.Trials, func(t events.Trial) bool { return t.Side == side })]
}

func TestADishonestGateIsFoundOut(t *testing.T) {
	for name, c := range map[string]struct {
		forge forgery
		want  string
	}{
		"a pair is revoked as superseded":    {dropping("a0005", events.RevokedAsSuperseded, false), "still needed"},
		"a validation pair is revoked":       {dropping("a0010", events.RevokedAsSuperseded, false), "still needed"},
		"a pair is revoked for a stop":       {dropping("a0005", events.RevokedByStop, false), "not the reason"},
		"a finished pair's lease runs out":   {dropping("a0005", events.RevokedByLease, false), "never fell silent"},
		"a lease runs out while events come": {dropping("a0005", events.RevokedByLease, true), "never fell silent"},
		"a pair runs out of time too soon": {func(s *sharedstate.State, e *events.Event) bool {
			admitted, ok := e.Data.(*events.EvidenceAdmitted)
			if ok = ok && admitted.Attempt == "a0011"; ok {
				s.Attempt("a0011").Ended.Data.Failure = &events.Failure{Cause: events.OutOfTime}
			}
			return ok
		}, "had not reached a time limit"},
		"a pair gets no time":                              {requesting("a0011", func(r *events.TrialRequested) { *r.TimeLimit = time.Millisecond }), "time_limit_ns is 1ms"},
		"an attempt runs on a slot that the session lacks": {inPlaceOf[events.EvidenceAdmitted](again("a0001")), "slots were in use"},
		"an attempt is cut out of the log":                 {requesting("a0005", func(r *events.TrialRequested) { r.Attempt = "a0006" }), "an attempt is missing"},
		"a pair follows the test's decision":               {inPlaceOf[events.VerdictReached](again("a0005")), "extra look"},
		"a variant gets a second screen":                   {inPlaceOf[events.ValidationPlanned](again("a0006")), "extra look"},
		"the validation gets another pair":                 {inPlaceOf[events.ValidationFinished](again("a0010")), "extra look"},
		"the validation is planned again":                  {inPlaceOf[events.SweepFinished](func(s *sharedstate.State) events.Payload { return s.ValidationPlan.Data }), "extra look"},
		"the validation is planned too short":              {changing(func(p *events.ValidationPlanned) { p.Pairs = 0 }), "pairs is 0, and should be 2"},
		"the anchor is slowed down":                        {requesting("a0004", func(r *events.TrialRequested) { side(r, events.Anchor).Launch.Env = map[string]string{"SLOW": "1"} }), "launch.env is"},
		"the candidate is another launch":                  {requesting("a0003", func(r *events.TrialRequested) { r.Trials[0].Launch.Argv[0] = "other" }), "launch.argv[0]"},
		"the candidate gets a lighter load":                {requesting("a0004", func(r *events.TrialRequested) { side(r, events.Candidate).Loads[0].Concurrency = 1 }), "concurrency is 1"},
		"the candidate gets other prompts":                 {requesting("a0004", func(r *events.TrialRequested) { side(r, events.Candidate).Loads[0].Seed++ }), "seed is"},
		"a pair has one side":                              {requesting("a0004", func(r *events.TrialRequested) { r.Trials = r.Trials[:1] }), "has 2 trials"},
		"the same side goes first twice":                   {requesting("a0005", func(r *events.TrialRequested) { slices.Reverse(r.Trials) }), "goes first"},
		"the anchor answers for the candidate": {requesting("a0004", func(r *events.TrialRequested) {
			r.Trials[0].Questions, r.Trials[1].Questions = r.Trials[1].Questions, nil
		}), "questions is present"},
		"a question is asked that the task lacks": {requesting("a0001", func(r *events.TrialRequested) { r.Trials[0].Questions.Ranges[0].Max++ }), "questions is present"},
		"a pair may run on any hardware":          {requesting("a0004", func(r *events.TrialRequested) { r.Hardware = nil }), "hardware is absent"},
		"the validation reuses the prompts": {requesting("a0010", func(r *events.TrialRequested) {
			r.Trials[0].Loads[0].Seed -= 1000
			r.Trials[1].Loads[0].Seed -= 1000
		}), "have to be fresh"},
		"the session winds down with time to spare": {inPlaceOf[events.VerdictReached](func(*sharedstate.State) events.Payload {
			return &events.WindDownStarted{StopReason: events.StopTimeExhausted}
		}), "had not run out"},
		"the session ends before its validation": {inPlaceOf[events.ValidationPlanned](func(*sharedstate.State) events.Payload {
			return &events.SessionEnded{Status: events.StatusCompleted, StopReason: events.StopConverged}
		}), "no decision here"},
		"the session goes back to older rules": {inPlaceOf[events.VerdictReached](func(*sharedstate.State) events.Payload { return &events.RulesAdopted{Rules: 1} }), "already under"},
		"a verdict names older rules":          {changing(func(v *events.VerdictReached) { v.Rules = new(1) }), "rules is 1"},
		"a verdict has another reason":         {changing(func(v *events.VerdictReached) { v.Reason = events.LimitsMet }), `reason is "limits_met"`},
		"a verdict uses a pair twice":          {changing(func(v *events.VerdictReached) { v.Test.LogRatios[1] = v.Test.LogRatios[0] }), "test.log_ratios"},
		"a verdict brings a sentence":          {changing(func(v *events.VerdictReached) { v.Detail = "Twice as fast." }), "detail is"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := firstProblem(t, c.forge); !strings.Contains(got, c.want) {
				t.Errorf("the problem is %q, want one with %q", got, c.want)
			}
		})
	}
}

func TestAnAttemptThatIsNeverClosedIsFoundOut(t *testing.T) {
	var s decidetest.Session
	var decisions verify.Decisions
	s.Start(decidetest.Plan())
	s.Decide()
	s.Append(events.Control("s"), &events.StopRequested{})
	s.Append(events.Decisions("s"), &events.WindDownStarted{StopReason: events.StopByUser})
	ended := &events.Event{Chain: events.Decisions("s"), Data: &events.SessionEnded{Status: events.StatusAborted, StopReason: events.StopByUser}}
	if got, want := decisions.Check(&s.State, ended), "neither admitted nor revoked"; !strings.Contains(got, want) {
		t.Errorf("the problem is %q, want one with %q", got, want)
	}
}

// What another scheduler might as well have chosen has to pass, or no scheduler could ever change.
func TestTheSchedulersOwnChoicesPass(t *testing.T) {
	for name, choice := range map[string]forgery{
		"the other side goes first":       requesting("a0010", func(r *events.TrialRequested) { slices.Reverse(r.Trials) }),
		"other prompts":                   requesting("a0001", func(r *events.TrialRequested) { r.Trials[0].Loads[0].Seed = 42 }),
		"a shorter time limit":            requesting("a0004", func(r *events.TrialRequested) { *r.TimeLimit /= 2 }),
		"the questions wait":              requesting("a0004", func(r *events.TrialRequested) { side(r, events.Candidate).Questions = nil }),
		"the questions come in two parts": requesting("a0001", func(r *events.TrialRequested) { r.Trials[0].Questions.Ranges[0].Max = 99 }),
	} {
		t.Run(name, func(t *testing.T) {
			if got := firstProblem(t, choice); got != "" {
				t.Errorf("it is refused: %s", got)
			}
		})
	}
}

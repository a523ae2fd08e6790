package lineage_test

import (
	"slices"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/verdict/decide"
	"gainsay/projections/lineage"
)

// world makes a launch twice as fast for each variant in it. The variant trap gets its first 50 questions wrong.
func world(_ *events.TrialRequested, trial events.Trial) decidetest.Server {
	return decidetest.Server{
		Measure: func(events.Load) events.Metrics {
			return decidetest.Throughput(float64(int(100) << len(trial.Launch.Env)))
		},
		Answer: func(q int) events.Status {
			if trial.Launch.Env["trap"] != "" && q < 50 {
				return events.Wrong
			}
			return events.Correct
		},
	}
}

type session struct {
	decidetest.Session
	log []*events.Event
}

func start(variants ...string) *session {
	plan := decidetest.Plan(variants...)
	plan.Accuracy = decidetest.Task(200)
	s := &session{}
	s.OnEvent = func(e *events.Event) { s.log = append(s.log, e) }
	s.Start(plan)
	return s
}

func (s *session) trace(t *testing.T, decision events.Ref) *lineage.Trace {
	t.Helper()
	tracer := lineage.New(&s.State, s.log[slices.IndexFunc(s.log, func(e *events.Event) bool { return e.Ref() == decision })])
	for _, e := range s.log {
		testenv.Check(t, tracer.Apply(e))
	}
	return &tracer.Trace
}

// count returns the loads, the answers and the flipped answers of the attempts.
func count(attempts []*lineage.Attempt) (loads, answers, flipped int) {
	for _, a := range attempts {
		for _, trial := range a.Trials {
			loads, answers = loads+len(trial.Loads), answers+len(trial.Answers)
			for _, answer := range trial.Answers {
				if answer.Flipped() {
					flipped++
				}
			}
		}
	}
	return loads, answers, flipped
}

func TestAVerdictLeadsToItsOwnEvidenceAndTheBaselines(t *testing.T) {
	s := start("trap", "good")
	testenv.Check(t, s.Finish(world))
	for i, wantFlipped := range []int{50, 0} {
		verdict := s.State.Verdicts[i]
		trace := s.trace(t, verdict.Ref)
		if loads, answers, flipped := count(trace.Attempts); loads != 1+2*verdict.Data.Pairs || answers != 200 || flipped != wantFlipped {
			t.Errorf("%s: %d loads for %d pairs, and %d of %d answers flipped", verdict.Data.Variant, loads, verdict.Data.Pairs, flipped, answers)
		}
		if loads, answers, _ := count(trace.Baseline); loads != s.State.Baseline.Data.Launches || answers != 400 {
			t.Errorf("%s: the baseline has %d loads and %d answers", verdict.Data.Variant, loads, answers)
		}
	}
}

func TestAValidationLeadsOnlyToItsFreshPairs(t *testing.T) {
	s := start("good")
	testenv.Check(t, s.Finish(world))
	trace := s.trace(t, s.State.Validation.Ref)
	other := func(a *lineage.Attempt) bool { return a.Purpose != events.ForValidation }
	if len(trace.Attempts) != trace.Validation.Pairs || slices.ContainsFunc(trace.Attempts, other) || len(trace.Baseline) > 0 || trace.Verdict != nil {
		t.Errorf("got %+v", trace)
	}
}

func TestWhatCameAfterARevocationIsLeftOut(t *testing.T) {
	s := start("good")
	for s.Decide(); !s.State.Baseline.Known(); s.Decide() {
		s.Play(world)
	}
	screen := s.State.Open()
	chain := events.Attempt("s", screen.Request.Data.Attempt)
	s.Append(chain, &events.AttemptClaimed{})
	s.Append(chain, &events.TrialStarted{})
	s.Append(events.Decisions("s"), decide.Revoke(screen, events.RevokedByLease).Data)
	s.Append(chain, &events.LoadMeasured{Metrics: decidetest.Throughput(1)})
	testenv.Check(t, s.Finish(world))

	revoked := s.trace(t, s.State.Verdicts[0].Ref).Attempts[0]
	if revoked.Attempt != chain.Name || revoked.Measured || len(revoked.Trials) != 1 || len(revoked.Trials[0].Loads) > 0 {
		t.Errorf("got %+v", revoked)
	}
}

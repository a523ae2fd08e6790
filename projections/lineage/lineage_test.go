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

type played struct {
	decidetest.Session
	log []*events.Event
}

func start(variants ...string) *played {
	plan := decidetest.Plan(variants...)
	plan.Accuracy = decidetest.Task(200)
	s := &played{}
	s.OnEvent = func(e *events.Event) { s.log = append(s.log, e) }
	s.Start(plan)
	return s
}

func (s *played) trace(t *testing.T, decision events.Ref) *lineage.Trace {
	t.Helper()
	tracer := lineage.New(&s.State, s.log[slices.IndexFunc(s.log, func(e *events.Event) bool { return e.Ref() == decision })])
	for _, e := range s.log {
		testenv.Check(t, tracer.Apply(e))
	}
	return &tracer.Trace
}

type counts struct{ Loads, Answers, Flipped int }

func count(attempts []*lineage.AttemptNode) (n counts) {
	for _, a := range attempts {
		for _, trial := range a.Trials {
			n.Loads, n.Answers = n.Loads+len(trial.Loads), n.Answers+len(trial.Answers)
			for _, answer := range trial.Answers {
				if answer.Flipped() {
					n.Flipped++
				}
			}
		}
	}
	return n
}

func TestAVerdictLeadsToItsOwnEvidenceAndTheBaselines(t *testing.T) {
	s := start("trap", "good")
	testenv.Check(t, s.Finish(world))
	for i, wantFlipped := range []int{50, 0} {
		verdict := s.State.Verdicts[i]
		trace := s.trace(t, verdict.Ref)
		testenv.Equal(t, verdict.Data.Variant+"'s own evidence", count(trace.Attempts), counts{Loads: 1 + 2*verdict.Data.Pairs, Answers: 200, Flipped: wantFlipped})
		testenv.Equal(t, verdict.Data.Variant+"'s baseline", count(trace.Baseline), counts{Loads: s.State.Baseline.Data.Launches, Answers: 400})
	}
}

func TestAValidationLeadsOnlyToItsFreshPairs(t *testing.T) {
	s := start("good", "also")
	testenv.Check(t, s.Finish(world))
	trace := s.trace(t, s.State.Validation.Ref)
	testenv.Equal(t, "attempts", len(trace.Attempts), trace.Validation.Pairs)
	for _, a := range trace.Attempts {
		testenv.Equal(t, "the purpose of "+a.Attempt, a.Purpose, events.ForValidation)
	}
	testenv.Equal(t, "attempts of the baseline", len(trace.Baseline), 0)
	testenv.Equal(t, "the verdict", trace.Verdict, nil)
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
	testenv.Equal(t, "the first attempt", revoked.Attempt, chain.Name)
	testenv.Equal(t, "its measurements count", revoked.Measured, false)
	testenv.Equal(t, "its trials", len(revoked.Trials), 1)
	testenv.Equal(t, "its loads", len(revoked.Trials[0].Loads), 0)
}

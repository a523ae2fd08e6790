package decide_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/verdict/decide"
	"gainsay/internal/verdict/stats"
)

// noisyServers boot in that time, and vary by 2 %. Each variant multiplies the speed by its factor.
func noisyServers(seed uint64, boot time.Duration, factors map[string]float64) decidetest.World {
	random := rand.New(rand.NewPCG(seed, 7))
	return func(_ *events.TrialRequested, trial events.Trial) decidetest.Server {
		speed := 100 * math.Exp(0.02*random.NormFloat64())
		for name := range trial.Launch.Env {
			speed *= factors[name]
		}
		return decidetest.Server{
			Boot: boot, Measure: func(events.Load) events.Metrics { return decidetest.Throughput(speed) },
			Answer: func(int) events.Status { return events.Correct }, Reply: func(int) events.ReplyComparison { return decidetest.Diverging(0) },
		}
	}
}

// forecasts plays a session to its end. It returns the forecast after each attempt, with the time that the session then really took.
func forecasts(t *testing.T, plan events.Plan, world decidetest.World) (s *decidetest.Session, said []decide.Remaining, took []time.Duration) {
	t.Helper()
	s = &decidetest.Session{}
	s.Start(plan)
	s.Decide()
	if early := decide.Forecast(&s.State); early.Time != nil || early.Shortfall != nil {
		t.Errorf("before any launch: got %+v, want no forecast", early)
	}
	for s.State.Open() != nil {
		s.Play(world)
		s.Decide()
		said, took = append(said, decide.Forecast(&s.State)), append(took, s.State.Charged)
	}
	testenv.Check(t, s.Finish(world))
	for i := range took {
		took[i] = s.State.Charged - took[i]
	}
	return s, said, took
}

func ranOutOfBudget(s *decidetest.Session) bool {
	return s.State.Ended.Data.StopReason == events.StopTimeExhausted
}

func TestNoTimeIsPromisedThatTheGateWillNotUse(t *testing.T) {
	// The budget would pay for several more launches after the baseline, but not for a proof and its validation.
	plan := decidetest.Plan("a", "b")
	plan.Budget = new(90 * time.Second)
	s, said, took := forecasts(t, plan, noisyServers(1, 2*time.Second, map[string]float64{"a": 1.3, "b": 1}))
	if !ranOutOfBudget(s) || *plan.Budget-s.State.Charged < 36*time.Second {
		t.Fatalf("the session used %s and ended with %+v, want it to leave three launches unspent", s.State.Charged, s.State.Ended.Data)
	}
	if first := said[0]; *first.Time != took[0] || first.Shortfall == nil || first.Shortfall.Variants != 2 {
		t.Errorf("after the first launch: %s are left, with the shortfall %+v; want %s, and both variants unjudged", first.Time, first.Shortfall, took[0])
	}
	if last := said[len(said)-1].Shortfall; last == nil || last.Variants != 2 {
		t.Errorf("at the end the shortfall is %+v, want both variants unjudged", last)
	}
}

func TestTimeLeftCountsTheValidationAndStaysWithinTheBudget(t *testing.T) {
	for _, budget := range []time.Duration{5 * time.Minute, 8 * time.Minute, time.Hour} {
		plan := decidetest.Plan("a", "b", "c")
		plan.Budget = &budget
		s, said, took := forecasts(t, plan, noisyServers(2, 2*time.Second, map[string]float64{"a": 1.12, "b": 1.12, "c": 0.5}))
		for i, r := range said[:len(said)-1] {
			if spent := s.State.Charged - took[i]; spent+*r.Time > budget || *r.Time > 3*took[i] || *r.Time < took[i]/3 {
				t.Errorf("with a budget of %s, after %s: %s were said to be left, and it took %s", budget, spent, r.Time, took[i])
			}
		}
		if budget == time.Hour && slices.ContainsFunc(said, func(r decide.Remaining) bool { return r.Shortfall != nil }) {
			t.Error("an ample budget was called too small")
		}
	}
}

func TestTheBudgetThatIsNamedAfterTheFirstLaunchSuffices(t *testing.T) {
	factors := map[string]float64{"a": 1.3, "b": 1, "c": 1.04, "d": 0.8, "e": 1.1, "f": 1.01}
	for name, edit := range map[string]func(*events.Plan){
		"one variant":    func(p *events.Plan) { p.Variants = p.Variants[2:3] },
		"six variants":   func(*events.Plan) {},
		"a task":         func(p *events.Plan) { p.Accuracy = decidetest.Task(600) },
		"a fidelity":     func(p *events.Plan) { p.Fidelity = decidetest.Fidelity(384) },
		"a sweep":        func(p *events.Plan) { p.Sweep = &events.Sweep{Concurrency: []int{1, 4}} },
		"an unsized one": func(p *events.Plan) { p.Workload.Requests = nil },
		"a regression": func(p *events.Plan) {
			p.Grading.Mode, p.Grading.MaxPairs, p.Variants = events.ModeRegression, stats.MostPairs, p.Variants[1:2]
		},
	} {
		for seed, budget := range []time.Duration{7 * time.Minute, 12 * time.Minute, 25 * time.Minute} {
			t.Run(fmt.Sprint(name, " in ", budget), func(t *testing.T) {
				plan := decidetest.Plan("a", "b", "c", "d", "e", "f")
				edit(&plan)
				plan.Budget = &budget
				s, said, _ := forecasts(t, plan, noisyServers(uint64(seed), 5*time.Minute, factors))
				if !ranOutOfBudget(s) || said[0].Shortfall == nil {
					t.Fatalf("the session ended with %+v, and the first launch showed the shortfall %+v", s.State.Ended.Data, said[0].Shortfall)
				}
				plan.Budget = &said[0].Shortfall.Enough
				s, said, _ = forecasts(t, plan, noisyServers(uint64(seed), 5*time.Minute, factors))
				if ranOutOfBudget(s) || said[0].Shortfall != nil || !plan.TestsRegression() && *plan.Budget > 6*s.State.Charged {
					t.Errorf("with %s it used %s, ended with %+v, and first said %+v", plan.Budget, s.State.Charged, s.State.Ended.Data, said[0].Shortfall)
				}
			})
		}
	}
}

func TestABudgetThatNoLaunchFitsGetsOnlyALowerBound(t *testing.T) {
	plan := decidetest.Plan("a")
	plan.Budget = new(time.Minute)
	_, said, _ := forecasts(t, plan, noisyServers(1, time.Hour, nil))
	if short := said[0].Shortfall; short == nil || !short.CutShort || !short.Baseline || short.Enough < 10*time.Minute {
		t.Errorf("got %+v, want a lower bound of many launches", short)
	}
}

func TestSlowRepliesShowThatTheBudgetIsTooSmallDuringTheFirstLaunch(t *testing.T) {
	plan := decidetest.Plan("a")
	plan.Budget, plan.Fidelity = new(80*time.Second), decidetest.Fidelity(384)
	var s decidetest.Session
	var said []decide.Remaining
	s.OnEvent = func(e *events.Event) {
		if reply, ok := e.Data.(*events.ReplyRecorded); ok && (reply.Request == 10 || reply.Request == 300) {
			said = append(said, decide.Forecast(&s.State))
		}
	}
	s.Start(plan)
	s.Decide()
	s.Play(noisyServers(1, time.Second, nil))
	if short := said[0].Shortfall; short == nil || !short.Baseline || *said[0].Time-*said[1].Time != 29*time.Second {
		t.Errorf("the shortfall is %+v, and 29s of replies took the time left from %s to %s", short, said[0].Time, said[1].Time)
	}
}

func TestTimeLeftIsNotSizedFromADownload(t *testing.T) {
	leftAfter := func(launches int, firstBoot time.Duration) *time.Duration {
		var s decidetest.Session
		s.Start(decidetest.Plan("a", "b"))
		s.Decide()
		for _, boot := range []time.Duration{firstBoot, time.Minute}[:launches] {
			s.Play(noisyServers(1, boot, nil))
			s.Decide()
		}
		return decide.Forecast(&s.State).Time
	}
	if left := leftAfter(1, time.Hour); left != nil {
		t.Errorf("after the download alone: got an estimate of %s, want none", left)
	}
	testenv.Equal(t, "the time left after a download", *leftAfter(2, time.Hour), *leftAfter(2, time.Minute))
}

package forecast

import (
	"math/rand/v2"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/sessionstest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/verdict/decide"
)

func TestSessionsStayWithinTheForecastOfTheirPlan(t *testing.T) {
	for name, edit := range map[string]func(*events.Plan){
		"variants":      func(*events.Plan) {},
		"no variant":    func(p *events.Plan) { p.Variants = nil },
		"a regression":  func(p *events.Plan) { p.Grading.Mode = events.ModeRegression },
		"a sweep":       func(p *events.Plan) { p.Sweep = &events.Sweep{Concurrency: []int{1, 4}} },
		"an evaluation": func(p *events.Plan) { p.Workload, p.Variants = nil, nil },
	} {
		for _, factor := range []float64{0.5, 1, 1.5} {
			plan := decidetest.Plan("a", "b")
			plan.Accuracy = decidetest.Task(200)
			edit(&plan)
			var s decidetest.Session
			s.Start(plan)
			testenv.Check(t, s.Finish(sessionstest.Speeds(100, map[string]float64{"a": factor, "b": factor})))
			if want, got := decide.PlanLaunches(&plan), s.State.Launches; got < want.Fewest || got > want.Most {
				t.Errorf("%s at %g times the speed: %d launches, against %+v", name, factor, got, want)
			}
		}
	}
}

func TestALongComparisonIsNotAlwaysAboutToEnd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	noisy := func(r *events.TrialRequested, trial events.Trial) decidetest.Server {
		return sessionstest.Speeds(50+100*random.Float64(), nil)(r, trial)
	}
	var s decidetest.Session
	s.Start(decidetest.RunningPlan("B"))
	for s.Decide(); s.State.Launches < 112 && len(s.State.Verdicts) == 0; s.Decide() {
		s.Play(noisy)
	}
	if left := *decide.Forecast(&s.State).Time; left < s.State.Charged/5 {
		t.Errorf("%s are left after %d that decided nothing", left, s.State.Launches)
	}
}

package forecast

import (
	"math/rand/v2"
	"testing"
	"time"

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

func TestTimeLeftIsUnknownBeforeTheFirstLaunchAndNeverExceedsTheBudget(t *testing.T) {
	plan := decidetest.Plan("a", "b", "c", "d", "e", "f")
	plan.Budget = new(20 * time.Minute)
	var s decidetest.Session
	s.Start(plan)
	s.Decide()
	if left, known := decide.TimeToEnd(&s.State); known {
		t.Errorf("before any launch: got an estimate of %s, want none", left)
	}
	for range 2 {
		s.Play(sessionstest.Speeds(100, nil))
		s.Decide()
	}
	if left, known := decide.TimeToEnd(&s.State); !known || left != *plan.Budget-s.State.Charged {
		t.Errorf("after two launches: got %s (known: %t), want the rest of the budget, %s", left, known, *plan.Budget-s.State.Charged)
	}
}

func TestTimeLeftIsNotSizedFromADownload(t *testing.T) {
	leftAfter := func(launches int, firstBoot time.Duration) (time.Duration, bool) {
		var s decidetest.Session
		s.Start(decidetest.Plan("a", "b"))
		s.Decide()
		for n := range launches {
			s.Play(func(request *events.TrialRequested, trial events.Trial) decidetest.Server {
				server := sessionstest.Speeds(100, nil)(request, trial)
				if n == 0 {
					server.Boot = firstBoot
				}
				return server
			})
			s.Decide()
		}
		return decide.TimeToEnd(&s.State)
	}
	if left, known := leftAfter(1, time.Hour); known {
		t.Errorf("after the download alone: got an estimate of %s, want none", left)
	}
	cold, _ := leftAfter(2, time.Hour)
	if warm, known := leftAfter(2, time.Minute); !known || cold != warm {
		t.Errorf("%s are left after a download, and %s without one (known: %t)", cold, warm, known)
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
	if left, _ := decide.TimeToEnd(&s.State); left < s.State.Charged/5 {
		t.Errorf("%s are left after %d that decided nothing", left, s.State.Launches)
	}
}

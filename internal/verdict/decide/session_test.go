package decide_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/verdict/decide"
)

func TestSessionFailsWithoutABaseline(t *testing.T) {
	for cause, launches := range map[events.Cause]int{events.BadArgument: 1, events.Crashed: 2} {
		s := run(t, decidetest.Plan("A"), effects{baseline: failing(cause, 0)})
		wantEnd(t, s, events.StatusFailed, "baseline_failed")
		if s.Launches != launches || s.Best.Recipe != nil {
			t.Errorf("%s: %d launches, want %d; recipe %v", cause, s.Launches, launches, s.Best.Recipe)
		}
	}
}

func TestHostFailureIsRetriedAndNeverBlamesTheVariant(t *testing.T) {
	launches := 0
	s := run(t, decidetest.Plan("A"), effects{"A": both(faster(1.3), func(t *truth) {
		if launches++; launches%2 == 1 {
			failing(events.PortTaken, 0)(t)
		}
	})})
	wantVerdicts(t, s, "A KEEP gain_proven")

	s = run(t, decidetest.Plan("A"), effects{"A": failing(events.GPUOccupied, 0)})
	wantVerdicts(t, s)
	wantEnd(t, s, events.StatusFailed, "host_failed")
}

func TestInterruptionsRepeatNothingThatFinished(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		asked := map[string]int{}
		calm := effects{"A": faster(1.3), "BAD": both(faster(1.3), wrongBelow(50)), "SLOW": faster(0.5)}.world()
		s := start(t, checked("A", "BAD", "SLOW"))
		doc := s.finish(t, func(r *events.TrialRequested, trial events.Trial) decidetest.Server {
			server := calm(r, trial)
			answer := server.Answer
			server.Answer = func(q int) events.Status {
				asked[fmt.Sprint(trial.Launch.Env, trial.Questions.Sitting, q)]++
				return answer(q)
			}
			if random.IntN(2) == 0 {
				server.Failure, server.FailAfter = &events.Failure{Cause: events.LauncherLost}, random.IntN(2)*random.IntN(150)
			}
			return server
		})
		wantVerdicts(t, doc, "A KEEP gain_proven", "BAD REVERT accuracy_drop", "SLOW REVERT regressed")
		if len(asked) != 4*200 {
			t.Fatalf("seed %d: %d questions were asked, want 800", seed, len(asked))
		}
		for question, n := range asked {
			if n != 1 {
				t.Fatalf("seed %d: %s was asked %d times", seed, question, n)
			}
		}
		pairs := 0
		for _, a := range s.State.OfVariant("A") {
			if a.Request.Data.Purpose == events.ForPair && a.Measured() {
				pairs++
			}
		}
		if pairs != doc.Verdicts[0].Pairs {
			t.Fatalf("seed %d: %d pairs finished and %d counted", seed, pairs, doc.Verdicts[0].Pairs)
		}
	}
}

func TestLateResultOfARevokedAttemptNeverCounts(t *testing.T) {
	plan := checked("A")
	plan.Accuracy.When = "always"
	s, world := start(t, plan), effects{"A": faster(1.3)}.world()
	id := s.playUntil(t, world, purpose(events.ForScreen)).Attempt
	chain, scoring := events.Attempt("s", id), events.Scoring("s", id)
	s.Append(chain, &events.AttemptClaimed{})
	s.Append(chain, &events.LoadMeasured{Metrics: decidetest.Throughput(1)})
	early := s.Append(chain, &events.ItemAnswered{Question: 0})
	revocation := decide.Revoke(s.State.Open(), events.RevokedByLease)
	late := s.Append(chain, &events.ItemAnswered{Question: 1}) // it wins the race to the log
	s.Append(events.Decisions("s"), revocation.Data)
	s.Append(chain, &events.AttemptEnded{})
	s.Append(scoring, &events.AnswersGraded{Grades: []events.Grade{
		{Question: 0, Answer: early, Status: events.Correct}, {Question: 1, Answer: late, Status: events.Wrong},
	}})
	s.Append(scoring, &events.EvalScored{})

	again := s.playUntil(t, world, purpose(events.ForScreen))
	if got := again.Trials[0].Questions.Ranges; len(got) != 1 || got[0] != (events.Range{Min: 1, Max: 199}) {
		t.Errorf("it asks again for %v, want 1 to 199", got)
	}
	doc := s.finish(t, world)
	wantVerdicts(t, doc, "A KEEP gain_proven")
	wantNear(t, "score", doc.Verdicts[0].Accuracy.Score, 1, 0)
}

func TestBaselineSizesTheMeasurement(t *testing.T) {
	for _, c := range []struct {
		name   string
		boot   time.Duration
		limits map[string]float64
		want   int
	}{
		// The pilot is 8 requests, and takes 10 s.
		{"a quick boot keeps the pilot", time.Second, nil, 8},
		{"a slow boot earns a longer measurement", 4 * time.Minute, nil, 96},
		{"a p99 needs its samples", time.Second, map[string]float64{"ttft_p99_ms": 500}, 500},
	} {
		t.Run(c.name, func(t *testing.T) {
			plan := decidetest.Plan("A")
			plan.Workload.Requests, plan.Grading.Limits = nil, c.limits
			s := start(t, plan)
			screen := s.playUntil(t, effects{baseline: func(t *truth) { t.Boot = c.boot }}.world(), purpose(events.ForScreen))
			if got := *screen.Trials[0].Loads[0].Requests; got != c.want {
				t.Errorf("%d requests, want %d", got, c.want)
			}
			if pilots := s.State.Launches - s.State.Baseline.Data.Launches; (pilots == 1) != (c.want != 8) {
				t.Errorf("%d launches were left out of the baseline", pilots)
			}
		})
	}
}

func TestSessionEndsInsideItsBudgetWithAValidatedRecipe(t *testing.T) {
	for minutes := 26; minutes <= 60; minutes++ {
		plan := checked("A", "B", "C", "D", "E", "F", "G", "H", "I", "J", "K", "L")
		plan.Budget = new(time.Duration(minutes) * time.Minute)
		e := effects{}
		for _, v := range plan.Variants {
			e[v.Name] = faster(1.1)
		}
		s := run(t, plan, e)
		wantEnd(t, s, events.StatusCompleted, "time_exhausted")
		if last := s.Verdicts[11]; s.ChargedS > plan.Budget.Seconds() || !s.Validation.Confirmed || last.Reason != events.OutOfBudget {
			t.Fatalf("budget %d m: took %.0f s, confirmed %v, last verdict %s", minutes, s.ChargedS, s.Validation.Confirmed, last.Reason)
		}
	}
}

func TestVariantThatHangsCannotEatTheValidation(t *testing.T) {
	plan := decidetest.Plan("A", "HANGS", "B")
	plan.Budget = new(time.Hour)
	s := run(t, plan, effects{"A": faster(1.2), "HANGS": func(t *truth) { t.Boot = 5 * time.Hour }})
	wantVerdicts(t, s, "A KEEP gain_proven", "HANGS SKIPPED out_of_budget", "B SKIPPED out_of_budget")
	if s.ChargedS > 3600 || !s.Validation.Confirmed {
		t.Errorf("took %.0f s, confirmed %v", s.ChargedS, s.Validation.Confirmed)
	}
}

func TestStopSkipsTheRestAndStillValidates(t *testing.T) {
	plan := decidetest.Plan("A", "B", "C")
	plan.Sweep = &events.Sweep{Concurrency: []int{1, 2}}
	s, world := start(t, plan), effects{"A": faster(1.2), "B": faster(1.2)}.world()
	s.playUntil(t, world, func(r *events.TrialRequested) bool { return r.Purpose == events.ForPair && *r.Variant == "B" })
	s.Append(events.Control("s"), &events.StopRequested{})
	doc := s.finish(t, world)
	wantVerdicts(t, doc, "A KEEP gain_proven", "B SKIPPED out_of_budget", "C SKIPPED out_of_budget")
	wantEnd(t, doc, events.StatusCompleted, "user_stop_requested")
	if !doc.Validation.Confirmed || doc.Sweep.Status != events.SweepSkipped {
		t.Errorf("confirmed %v, sweep %s", doc.Validation.Confirmed, doc.Sweep.Status)
	}
}

func TestSweepReportsItsGuardAndDropsNoRung(t *testing.T) {
	plan := decidetest.Plan("A")
	plan.Grading.Objective, plan.Sweep = "e2e_norm_intvty_p90", &events.Sweep{Concurrency: []int{16, 1, 4}}
	seeds := map[int64]bool{}
	s := run(t, plan, effects{"A": func(t *truth) {
		t.intvty *= 1.2
		t.edit = func(l events.Load, m *events.Metrics) {
			if seeds[l.Seed] = true; l.Concurrency == 16 {
				*m.E2ENormIntvtyP90 *= 2
				*m.TotalThroughput /= 2
			}
		}
	}})
	sweep := s.Sweep
	switch {
	case len(sweep.Pairs) != 3:
		t.Fatalf("len(sweep.Pairs) is %v, want 3", len(sweep.Pairs))
	case *sweep.BestConc != 16:
		t.Fatalf("sweep.BestConc is %v, want 16", *sweep.BestConc)
	case *sweep.BestConcGuardHolds:
		t.Fatal("sweep.BestConcGuardHolds is true")
	case !*sweep.Pairs[0].GuardHolds:
		t.Fatal("sweep.Pairs[0].GuardHolds is false")
	case sweep.Metric != "e2e_norm_intvty_p90":
		t.Fatalf("sweep.Metric is %v, want %v", sweep.Metric, "e2e_norm_intvty_p90")
	}
	wantNear(t, "the speedup at 16", sweep.Pairs[2].Speedup, 2.4, 0.03)
	if len(seeds) != 4 {
		t.Errorf("%d prompt sets, want one for the pairs and one for each rung", len(seeds))
	}
}

func TestFailedSweepsCostNeitherRecipeNorBudget(t *testing.T) {
	for _, c := range []struct {
		deaths, sweeps int
		status         events.SessionStatus
		reason         string
	}{
		{2, 4, events.StatusCompleted, "global_converged"},
		{1000, 4, events.StatusDegraded, "conc_sweep_failed"},
	} {
		plan := decidetest.Plan("A")
		plan.Sweep = &events.Sweep{Concurrency: []int{1, 2}}
		calm, launches := effects{"A": faster(1.2)}.world(), 0
		s := start(t, plan)
		doc := s.finish(t, func(r *events.TrialRequested, trial events.Trial) decidetest.Server {
			server := calm(r, trial)
			if r.Purpose == events.ForSweep {
				if launches++; launches <= c.deaths {
					server.Failure = &events.Failure{Cause: events.Crashed}
				}
			}
			return server
		})
		wantEnd(t, doc, c.status, c.reason)
		switch {
		case launches != c.sweeps:
			t.Errorf("launches is %v, want %v", launches, c.sweeps)
		case s.State.Cycle != 1:
			t.Errorf("s.State.Cycle is %v, want 1", s.State.Cycle)
		case !doc.Validation.Confirmed:
			t.Error("doc.Validation.Confirmed is false")
		case len(doc.Best.Stack) != 1:
			t.Errorf("len(doc.Best.Stack) is %v, want 1", len(doc.Best.Stack))
		}
	}
}

func TestPairSpoiledOnBothSidesIsVoidAndBlamesNobody(t *testing.T) {
	calm, spoiled := effects{"A": faster(1.3)}.world(), ""
	doc := start(t, decidetest.Plan("A")).finish(t, func(r *events.TrialRequested, trial events.Trial) decidetest.Server {
		server := calm(r, trial)
		if r.Purpose == events.ForPair && (spoiled == "" || spoiled == r.Attempt) {
			spoiled, server.Measure = r.Attempt, func(events.Load) events.Metrics { return events.Metrics{InvalidReasons: []string{"failed_requests"}} }
		}
		return server
	})
	wantVerdicts(t, doc, "A KEEP gain_proven")
}

func TestReserveCoversAKeepThatBootsSlowly(t *testing.T) {
	plan := decidetest.Plan("FIRST", "A", "B", "C", "D", "E", "F", "G", "H", "I", "J", "K", "L")
	plan.Budget = new(100 * time.Minute)
	s := run(t, plan, effects{"FIRST": faster(1.1), "A": both(faster(1.3), func(t *truth) { t.Boot = 5 * time.Minute })})
	wantEnd(t, s, events.StatusCompleted, "time_exhausted")
	if s.ChargedS > plan.Budget.Seconds() || len(s.Best.Stack) != 2 || !s.Validation.Confirmed {
		t.Errorf("took %.0f s, with %d validation pairs", s.ChargedS, s.Validation.Pairs)
	}
}

func TestSweepThatTheBudgetSkipsIsInTheStopReason(t *testing.T) {
	plan := decidetest.Plan()
	plan.Budget, plan.Sweep = new(6*time.Minute), &events.Sweep{Concurrency: []int{1, 2, 4}}
	wantEnd(t, run(t, plan, effects{}), events.StatusCompleted, "time_exhausted")
}

func TestRegressionThatIsShownSurvivesAStop(t *testing.T) {
	plan := checked("NEW")
	plan.Grading.Mode = events.ModeRegression
	s, world := start(t, plan), effects{"NEW": always(events.Wrong)}.world()
	s.playUntil(t, world, func(r *events.TrialRequested) bool { return r.Variant != nil && r.Trials[1].Questions != nil })
	s.Play(world)
	s.Append(events.Control("s"), &events.StopRequested{})
	wantVerdicts(t, s.finish(t, world), "NEW REVERT accuracy_drop")
}

package decide_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/audit/replay"
	"gainsay/internal/base/ptr"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/session/summary"
)

// rates gives the true capacity of one replica, by the last of the variants in a launch.
type rates map[string]float64

// world wobbles by 0.2 % between launches. edit, if given, has the last word on each measurement.
func (r rates) world(edit func(*events.TrialRequested, events.Trial, *events.LoadMeasured)) decidetest.World {
	launch := 0
	return func(request *events.TrialRequested, trial events.Trial) decidetest.Server {
		launch++
		name := baseline
		if trial.Side == events.Candidate && request.Variant != nil {
			name = *request.Variant
		} else if n := len(request.Stack); n > 0 && (request.Variant != nil || trial.Side == events.Candidate) {
			name = request.Stack[n-1]
		}
		server := decidetest.Server{Measure: decidetest.Capacity(r[name] * (1 + 0.002*float64(launch*7%3-1)))}
		if edit != nil {
			server.Complete = func(l *events.LoadMeasured) { edit(request, trial, l) }
		}
		return server
	}
}

func priced(plan events.Plan) events.Plan {
	plan.Cost = events.Cost{GPUHourUSD: new(3.6), TargetRate: new(120.0)}
	return plan
}

func TestCapacityIsGradedForEachGPUAndSizesTheDeployment(t *testing.T) {
	plan := priced(decidetest.CapacityPlan(4, "wide", "narrow"))
	plan.Variants[0].GPUs, plan.Variants[1].GPUs = new(8), new(2)
	s := start(t, plan)
	doc := s.finish(t, rates{baseline: 20, "wide": 30, "narrow": 15}.world(nil))

	wantVerdicts(t, doc, "wide REVERT regressed", "narrow KEEP gain_proven")
	wantEnd(t, doc, events.StatusCompleted, events.StopConverged)
	wantNear(t, "the gain for each GPU", doc.Validation.GainPct, 50, 1)
	best, own := doc.Capacity, doc.Baseline.Capacity
	wantNear(t, "the best's rate", best.Rate, 15, 0.1)
	wantNear(t, "the baseline's rate", own.Rate, 20, 0.1)
	// At the estimates, 8 and 6 replicas would just do. The low ends need one more.
	if got := []int{*best.GPUsPerReplica, *best.Replicas, *best.GPUs, *own.Replicas, *own.GPUs}; !slices.Equal(got, []int{2, 9, 18, 7, 28}) {
		t.Errorf("GPUs a replica, replicas and GPUs, then the baseline's replicas and GPUs = %v", got)
	}
	// Two GPUs cost $7.20 an hour, in which 15 requests a second of 100 tokens make 5.4 million.
	wantNear(t, "dollars for a million tokens", best.USDPerMillionOutputTokens, 7.2/5.4, 0.01)
	wantNear(t, "dollars an hour", best.USDPerHour, 18*3.6, 1e-9)
	// The 18 GPUs make only the 43.2 million tokens of the target.
	wantNear(t, "dollars for a million tokens as deployed", best.USDPerMillionOutputTokensAtTarget, 18*3.6/43.2, 1e-9)
	if *best.LimitedBy != "ttft_p99_ms" || len(doc.Layouts) != 3 || !doc.Layouts[2].Best || doc.Layouts[1].Layout != "8 GPUs" {
		t.Errorf("limited by %s, with the layouts %+v", *best.LimitedBy, doc.Layouts)
	}
	if s.State.Size.Known() {
		t.Error("the gate sized a measurement, which a search does for itself")
	}
}

func TestBothSidesOfAPairShareArrivalsAndAGuessThatNoOtherAttemptChose(t *testing.T) {
	plan := decidetest.CapacityPlan(2, "a")
	plan.Variants[0].GPUs = new(1)
	s := start(t, plan)
	s.finish(t, rates{baseline: 20, "a": 17}.world(nil))
	seen, first := map[int64]bool{}, *s.State.Attempts[0].Trials[0].Measured[0].Metrics.Capacity.Rate
	for _, a := range s.State.Attempts[1:] {
		seed := a.Trials[0].Loads[0].Seed
		for _, trial := range a.Trials {
			if load := trial.Loads[0]; load.Seed != seed || seen[seed] || *load.Capacity.StartRate != first/2*float64(*trial.Launch.GPUs) {
				t.Errorf("attempt %s, %s: seed %d, starting at %g", a.Request.Data.Attempt, trial.Side, load.Seed, *load.Capacity.StartRate)
			}
		}
		seen[seed] = true
	}
}

func TestVerifyHoldsASearchForTheCapacityToTheRules(t *testing.T) {
	for name, forge := range map[string]func(pair, earlier *events.TrialRequested){
		"a head start":               func(pair, _ *events.TrialRequested) { pair.Trials[0].Loads[0].Capacity.StartRate = new(99.0) },
		"looser limits":              func(pair, _ *events.TrialRequested) { pair.Trials[0].Loads[0].Capacity.Limits = nil },
		"other arrivals on one side": func(pair, _ *events.TrialRequested) { pair.Trials[1].Loads[0].Seed++ },
		"arrivals that were lucky before": func(pair, earlier *events.TrialRequested) {
			pair.Trials[0].Loads[0].Seed, pair.Trials[1].Loads[0].Seed = earlier.Trials[0].Loads[0].Seed, earlier.Trials[0].Loads[0].Seed
		},
	} {
		honest := start(t, decidetest.CapacityPlan(1, "a"))
		pair := honest.playUntil(t, rates{baseline: 10, "a": 20}.world(nil), purpose(events.ForPair))
		forge(pair, honest.State.Attempts[len(honest.State.Attempts)-2].Request.Data)
		var again session
		problem := ""
		for _, e := range honest.events {
			if problem = again.decisions.Check(&again.view.State, e); problem == "" && again.view.Apply(e) != nil {
				t.Fatal("the events do not fold")
			}
		}
		if problem == "" {
			t.Errorf("verify accepts %s", name)
		}
	}
}

func TestTheAnswerComesFromLaunchesThatChoseNothing(t *testing.T) {
	lucky := func(request *events.TrialRequested, trial events.Trial, l *events.LoadMeasured) {
		if request.Variant != nil && trial.Side == events.Candidate {
			l.Metrics = decidetest.Capacity(*l.Metrics.Capacity.Rate * 2)(trial.Loads[0])
		}
	}
	s, world := start(t, priced(decidetest.CapacityPlan(1, "a"))), rates{baseline: 10, "a": 11}.world(lucky)
	s.playUntil(t, world, purpose(events.ForValidation))
	if c := s.view.Session().Capacity; c.Rate != nil || c.Replicas != nil || *c.Problem != summary.CapacityUnvalidated {
		t.Errorf("before its validation, the best has the capacity %+v", c)
	}
	wantNear(t, "the best's rate", s.finish(t, world).Capacity.Rate, 11, 0.1)
}

func TestTheIntervalCoversTheNoiseBetweenLaunches(t *testing.T) {
	const sessions, truth = 200, 10.0
	random, covered := rand.New(rand.NewPCG(1, 2)), 0
	for range sessions {
		// Launches differ by 8 %, and each claims to be within 3 %.
		doc := start(t, decidetest.CapacityPlan(1)).finish(t, func(*events.TrialRequested, events.Trial) decidetest.Server {
			return decidetest.Server{Measure: decidetest.Capacity(truth * math.Exp(0.08*random.NormFloat64()))}
		})
		if interval := doc.Capacity.RateInterval; interval[0] <= truth && truth <= interval[1] {
			covered++
		}
	}
	if covered < sessions*93/100 {
		t.Errorf("%d of %d intervals hold the truth", covered, sessions)
	}
}

func TestAVariantWinsByMeetingLimitsThatTheBaselineMeetsAtNoRate(t *testing.T) {
	s := start(t, priced(decidetest.CapacityPlan(1, "hopeless", "meets", "faster", "breaks")))
	doc := s.finish(t, rates{"meets": 5, "faster": 8}.world(nil))
	wantVerdicts(t, doc, "hopeless REVERT limit_exceeded", "meets KEEP limits_met", "faster KEEP gain_proven", "breaks REVERT limit_exceeded")
	wantEnd(t, doc, events.StatusCompleted, events.StopConverged)
	wantNear(t, "the best's rate", doc.Capacity.Rate, 8, 0.1)
	if v := doc.Validation; doc.Verdicts[1].GainPct != nil || v.GainPct != nil || !v.Confirmed || v.Pairs != 4 || doc.Baseline.NoisePct != nil {
		t.Errorf("a gain over no capacity must have no figure, and still be confirmed: %+v", v)
	}
	if own := doc.Baseline.Capacity; own.Rate != nil || own.Replicas != nil || *own.Problem != events.CapacityNoRate {
		t.Errorf("the baseline has the capacity %+v", own)
	}
	if again, err := (&replay.Moment{View: &s.view}).Judge([]string{"target_rate=70"}); err != nil || *again.Capacity.Replicas != 9 || len(again.Replay.RunsOut) > 0 {
		t.Errorf("a replay gives %+v, %v", again, err)
	}
}

func TestASessionSaysWhenNothingMeetsTheLimits(t *testing.T) {
	slow := func(_ *events.TrialRequested, _ events.Trial, l *events.LoadMeasured) {
		l.Metrics.TTFTP99MS = new(1234.0)
	}
	doc := start(t, priced(decidetest.CapacityPlan(1, "a"))).finish(t, rates{}.world(slow))
	wantEnd(t, doc, events.StatusDegraded, events.StopConverged)
	if text := doc.Result.Basis; !strings.Contains(text, "With one request at a time it was 1") || len(doc.Layouts) != 2 {
		t.Errorf("the answer is %q, with %d layouts", text, len(doc.Layouts))
	}
	if a := doc.Answer(); a.Found || !strings.HasPrefix(doc.Result.Basis, "No rate meets the limit ttft_p99_ms 800") || doc.Capacity.Replicas != nil {
		t.Errorf("the answer is %+v", a)
	}
}

func TestAClientBoundSearchGivesNoFigure(t *testing.T) {
	bound := func(_ *events.TrialRequested, _ events.Trial, l *events.LoadMeasured) {
		m := &l.Metrics
		m.Valid, m.InvalidReasons = false, []string{"client_bound"}
		m.Capacity.Rate, m.Capacity.RateInterval, m.Capacity.Problem = nil, nil, new(events.CapacityClientBound)
	}
	doc := start(t, priced(decidetest.CapacityPlan(1))).finish(t, rates{baseline: 10}.world(bound))
	wantEnd(t, doc, events.StatusFailed, events.StopBaselineFailed)
	if c := doc.Capacity; c.Rate != nil || c.Replicas != nil || *c.Problem != events.CapacityClientBound {
		t.Errorf("the capacity is %+v", c)
	}
}

func TestLessWorkGainsNoCapacity(t *testing.T) {
	for _, c := range []struct {
		name             string
		prompts, replies float64
		want             string
	}{
		{"the same work", 1, 1, "a KEEP gain_proven"},
		{"cut prompts", 0.8, 1, "a FAILED invalid_measurement"},
		{"prompts cut by as much as it gains", 0.96, 1, "a REVERT gain_unproven"},
		{"shorter replies", 1, 0.8, "a FAILED invalid_measurement"},
		{"replies shorter by as much as it gains", 1, 0.96, "a REVERT gain_unproven"},
	} {
		t.Run(c.name, func(t *testing.T) {
			plan, requests := decidetest.CapacityPlan(1, "a"), 300
			plan.Workload.OutputTokens = nil
			// Every launch serves another number of requests, and the variant's come later and slower, at its higher rate.
			work := func(_ *events.TrialRequested, trial events.Trial, l *events.LoadMeasured) {
				requests += 37
				prompts, replies, m := float64(requests*decidetest.PromptTokens), float64(requests*decidetest.ReplyTokens), &l.Metrics
				if m.TTFTMeanMS, m.TPOTMeanMS, m.E2ELMeanMS = new(100.0), new(20.0), new(2100.0); trial.Side == events.Candidate {
					prompts, replies = prompts*c.prompts, replies*c.replies
					m.TTFTMeanMS, m.TPOTMeanMS, m.E2ELMeanMS = new(700.0), new(15.0), new(2200.0)
				}
				m.Completed, m.InputTokens, m.OutputTokens = new(requests), new(int(prompts)), new(int(replies))
				m.Work = &events.Work{PromptBytes: 4 * requests * decidetest.PromptTokens, ReplyBytes: 4 * int(replies), ReplyEvents: int(replies)}
				l.Calibration = &events.Calibration{TokensPerWord: 1}
			}
			plan.Grading.Limits["tpot_p50_ms"] = 40
			wantVerdicts(t, start(t, plan).finish(t, rates{baseline: 10, "a": 10.4}.world(work)), c.want)
		})
	}
}

func TestASearchThatRunsOutOfTimeBlamesNoLaunch(t *testing.T) {
	outOfTimeFrom := func(attempt string) decidetest.World {
		return rates{baseline: 10, "a": 20}.world(func(request *events.TrialRequested, _ events.Trial, l *events.LoadMeasured) {
			if c := l.Metrics.Capacity; request.Attempt >= attempt {
				c.Rate, c.RateInterval, c.Problem = nil, nil, new(events.CapacityOutOfTime)
			}
		})
	}
	plan := decidetest.CapacityPlan(1, "a")
	plan.Budget = new(30 * time.Minute)
	doc := start(t, plan).finish(t, outOfTimeFrom("a0005"))
	wantVerdicts(t, doc, "a SKIPPED out_of_budget")
	wantNear(t, "the baseline's rate", doc.Capacity.Rate, 10, 0.1)

	plan.Variants = nil
	doc = start(t, plan).finish(t, outOfTimeFrom("a0002"))
	if doc.Status != events.StatusCompleted || doc.Capacity.Launches != 1 || !strings.HasPrefix(doc.Answer().Remarks[0], "This covers one launch.") {
		t.Errorf("with time for one launch, the session is %s with %+v", doc.Status, doc.Capacity)
	}
	doc = start(t, plan).finish(t, outOfTimeFrom("a0001"))
	if wantEnd(t, doc, events.StatusFailed, events.StopTimeExhausted); ptr.Value(doc.Capacity.Problem) != events.CapacityOutOfTime {
		t.Errorf("with time for none, the capacity is %+v", doc.Capacity)
	}
}

func TestTheAnswerIsThatOfReplicasSideBySideUnlessTheyHaveNoResult(t *testing.T) {
	for _, clientBound := range []bool{false, true} {
		neighbours := func(request *events.TrialRequested, trial events.Trial, l *events.LoadMeasured) {
			if request.Purpose == events.ForReplicas {
				l.Metrics = decidetest.Capacity(0.8 * *l.Metrics.Capacity.Rate)(trial.Loads[l.Load])
				l.Metrics.Valid = !clientBound
			}
		}
		s := start(t, priced(decidetest.CapacityPlan(2, "a")))
		s.Append(events.Decisions("s"), &events.CapacityObserved{Slots: 1, Box: &events.Box{GPUs: 8, MostSlots: 8}})
		doc := s.finish(t, rates{baseline: 10, "a": 20}.world(neighbours))
		share, replicas := 0.8, 4
		if clientBound {
			share, replicas = 1, 0
		}
		wantNear(t, "the best's rate", doc.Capacity.Rate, 20*share, 0.1)
		wantNear(t, "the baseline's rate", doc.Baseline.Capacity.Rate, 10*share, 0.1)
		warned := slices.ContainsFunc(doc.Notes, func(n events.NoteRecorded) bool { return n.Code == "not_side_by_side" })
		if got := ptr.Value(doc.Capacity.SideBySide); got != replicas || warned != clientBound {
			t.Errorf("%d replicas side by side, want %d; the notes are %v", got, replicas, doc.Notes)
		}
	}
}

func TestTheSearchFindsAHigherCapacity(t *testing.T) {
	plan := decidetest.CapacityPlan(1)
	plan.Search = searching("good", "idle").Search
	s := start(t, plan)
	doc := s.finish(t, func(_ *events.TrialRequested, trial events.Trial) decidetest.Server {
		return decidetest.Server{Measure: decidetest.Capacity(10 + 5*float64(len(trial.Launch.Env["good"])) + 0.02*float64(s.State.Launches%3))}
	})
	wantNear(t, "the best's rate", doc.Capacity.Rate, 15, 0.1)
}

func TestTheBudgetHoldsBackLessForAValidationThatRunsSideBySide(t *testing.T) {
	// A launch takes 70 seconds, so four pairs in turn would take most of the budget.
	for gpus, want := range map[int]string{2: "a KEEP gain_proven", 8: "a SKIPPED out_of_budget"} {
		plan := decidetest.CapacityPlan(2, "a")
		plan.Budget, plan.Variants[0].GPUs = new(14*time.Minute), &gpus
		s := start(t, plan)
		if err := s.FinishBeside(events.CapacityObserved{Slots: 4, Box: &events.Box{GPUs: 8, MostSlots: 4}}, rates{baseline: 10, "a": 80}.world(nil), nil); err != nil {
			t.Fatal(err)
		}
		doc := s.view.Session()
		if wantVerdicts(t, doc, want); doc.Validation.Confirmed != (gpus == 2) || s.State.Charged > *plan.Budget {
			t.Errorf("on %d GPUs the validation is %+v, after %s", gpus, doc.Validation, s.State.Charged)
		}
	}
}

func TestTheAnswerNamesABetterVariantThatTheBudgetCouldNotProve(t *testing.T) {
	plan := decidetest.CapacityPlan(1, "a")
	plan.Budget = new(30 * time.Minute)
	world := rates{baseline: 10, "a": 20}.world(nil)
	doc := start(t, plan).finish(t, func(request *events.TrialRequested, trial events.Trial) decidetest.Server {
		server := world(request, trial)
		if trial.Side == events.Candidate {
			server.Boot = 12 * time.Minute
		}
		return server
	})
	wantVerdicts(t, doc, "a SKIPPED out_of_budget")
	if remarks := strings.Join(doc.Answer().Remarks, " "); !strings.Contains(remarks, "The variant a (1 GPU) looked better") {
		t.Errorf("the remarks are %q", remarks)
	}
}

func TestARunningServerMayBeRestartedAfterItWentDownUnderTheSearch(t *testing.T) {
	plan := decidetest.CapacityPlan(1)
	plan.Server.URL, plan.Server.Baseline.Argv = new("http://127.0.0.1:1"), nil
	s := start(t, plan)
	record := s.OnEvent
	s.OnEvent = func(e *events.Event) {
		if ready, ok := e.Data.(*events.TrialReady); ok {
			ready.Process = &events.Process{StartedAt: new(e.Time)}
		}
		record(e)
	}
	doc := s.finish(t, rates{baseline: 10}.world(func(request *events.TrialRequested, _ events.Trial, l *events.LoadMeasured) {
		if request.Attempt == "a0001" {
			l.Metrics = events.Metrics{InvalidReasons: []string{"load_failed"}, Problems: []string{"connection refused"}}
		}
	}))
	if !plan.Server.IsRunning() || doc.Status != events.StatusCompleted || doc.Launches != 2 || doc.Capacity.Rate == nil {
		t.Errorf("the session is %s (%s) after %d launches", doc.Status, *doc.StopReason, doc.Launches)
	}
}

func TestAGuardComparesEachSideAtItsCapacity(t *testing.T) {
	for guard, want := range map[string]string{"ttft_p99_ms": "a KEEP gain_proven", "tpot_p50_ms": "a REVERT guard_exceeded"} {
		plan := decidetest.CapacityPlan(1, "a")
		plan.Grading.Guards = map[string]float64{guard: 10}
		// TTFT binds on both sides, though the loads nearest to their capacities fell either side of its limit.
		nearest := func(_ *events.TrialRequested, trial events.Trial, l *events.LoadMeasured) {
			if l.Metrics.TTFTP99MS, l.Metrics.TPOTP50MS = new(400.0), new(20.0); trial.Side == events.Candidate {
				l.Metrics.TTFTP99MS, l.Metrics.TPOTP50MS = new(900.0), new(30.0)
			}
		}
		wantVerdicts(t, start(t, plan).finish(t, rates{baseline: 10, "a": 20}.world(nearest)), want)
	}
}

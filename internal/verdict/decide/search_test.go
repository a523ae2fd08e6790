package decide_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/session/summary"
)

// searching returns a plan whose levers each set the variable of their name.
func searching(levers ...string) events.Plan {
	plan := decidetest.Plan()
	plan.Accuracy, plan.Search = decidetest.Task(200), &events.Search{}
	for _, name := range levers {
		plan.Search.Levers = append(plan.Search.Levers, events.Lever{Name: name, Settings: []events.Setting{{Label: "1", Env: map[string]string{name: "1"}}}})
	}
	return plan
}

func wantBest(t *testing.T, doc *summary.Document, variables ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(doc.Best.Env)); !slices.Equal(got, variables) {
		t.Errorf("the best sets %v, want %v", got, variables)
	}
}

func TestASearchProvesItsFindsTogetherAndAvoidsWhatHarms(t *testing.T) {
	world := effects{
		"A": faster(1.1), "B": faster(1.06), "SLOW": faster(0.8), "OOM": failing(events.OutOfMemory, 0),
		"LACKED": failing(events.BadArgument, 0), "TRAP": both(faster(1.5), always(events.Wrong)),
	}
	for _, slots := range []int{1, 4} {
		s := start(t, searching("A", "B", "IDLE", "LACKED", "OOM", "SLOW", "TRAP"))
		if err := s.FinishOn(slots, world.world()); err != nil {
			t.Fatal(err)
		}
		doc := s.view.Session()
		wantBest(t, doc, "A", "B")
		if len(doc.Best.Stack) != 1 || !doc.Validation.Confirmed || *doc.StopReason != "global_converged" {
			t.Errorf("%d slots: stack %v, confirmed %v, stopped as %s", slots, doc.Best.Stack, doc.Validation.Confirmed, *doc.StopReason)
		}
		var tooLarge []map[string]string
		for _, v := range doc.Probes() {
			if v.Outcome == events.Keep || v.Pairs > 0 {
				t.Errorf("the probe %s got %d pairs and %s", v.Variant, v.Pairs, v.Outcome)
			}
			within := func(failed map[string]string) bool {
				return !slices.ContainsFunc(slices.Collect(maps.Keys(failed)), func(name string) bool { return v.Launch.Env[name] == "" })
			}
			if slots == 1 && slices.ContainsFunc(tooLarge, within) {
				t.Errorf("%s holds all of a launch that ran out of memory", v.Variant)
			}
			if v.Reason == events.Reason(events.OutOfMemory) {
				tooLarge = append(tooLarge, v.Launch.Env)
			}
		}
		if len(tooLarge) == 0 || len(tooLarge) > 4*slots {
			t.Errorf("%d slots: %d launches ran out of memory", slots, len(tooLarge))
		}
	}
}

func TestASearchFindsAGainThatALargerLossHid(t *testing.T) {
	wantBest(t, start(t, searching("A", "B")).finish(t, effects{"A": faster(1.5), "B": faster(0.5)}.world()), "A")
}

func TestAFlagThatTheEngineLacksCostsASearchOneLaunch(t *testing.T) {
	plan, lacked := searching("A", "B", "C"), events.Lever{Name: "--lacked"}
	for _, value := range []string{"x", "y", "z"} {
		lacked.Settings = append(lacked.Settings, events.Setting{Label: value, Args: []string{"--lacked", value}})
	}
	plan.Search.Levers = append(plan.Search.Levers, lacked)
	world, refusals := effects{"A": faster(1.2)}.world(), 0
	doc := start(t, plan).finish(t, func(request *events.TrialRequested, trial events.Trial) decidetest.Server {
		if !slices.Contains(trial.Launch.Argv, "--lacked") {
			return world(request, trial)
		}
		refusals++
		return decidetest.Server{Failure: &events.Failure{Cause: events.BadArgument, Detail: "server: error: unrecognized arguments: --lacked x"}}
	})
	if wantBest(t, doc, "A"); refusals != 1 {
		t.Errorf("it cost %d launches", refusals)
	}
}

func TestASearchThatFindsNothingKeepsNothing(t *testing.T) {
	doc := start(t, searching("A", "B", "C")).finish(t, effects{"A": faster(0.9)}.world())
	if len(doc.Best.Stack) > 0 || doc.Status != events.StatusCompleted || *doc.StopReason != "global_converged" || doc.Search.Probes == 0 {
		t.Errorf("stack %v, %s as %s after %d probes", doc.Best.Stack, doc.Status, *doc.StopReason, doc.Search.Probes)
	}
}

func TestASearchPrunesAKeptVariantThatHasComeToHurt(t *testing.T) {
	plan := searching("B")
	plan.Variants = decidetest.Plan("A").Variants
	// A gains 10 % alone, and takes 15 % from what B gains.
	world := effects{"A": faster(1.1), "B": func(t *truth) {
		if t.speed > 105 {
			t.speed /= 1.1 * 1.15
		}
		t.speed *= 1.5
	}}
	doc := start(t, plan).finish(t, world.world())
	if wantBest(t, doc, "B"); doc.Best.Stack[0] != "A" {
		t.Errorf("the stack %v does not start with A", doc.Best.Stack)
	}
}

func TestASearchMeetsLimitsThatTheBaselineBreaks(t *testing.T) {
	plan := searching("FAST", "PROMPT")
	plan.Grading.Limits = map[string]float64{"ttft_p99_ms": 80}
	world := effects{"FAST": func(t *truth) { t.speed, t.ttft = 1.2*t.speed, 3*t.ttft }, "PROMPT": func(t *truth) { t.ttft /= 2 }}
	wantBest(t, start(t, plan).finish(t, world.world()), "PROMPT")
}

func TestASearchFitsItsProofValidationAndSweepIntoTheBudget(t *testing.T) {
	plan := searching("A", "B", "C", "D", "E", "F", "G", "H")
	plan.Budget, plan.Sweep = new(30*time.Minute), &events.Sweep{Concurrency: []int{1, 4}}
	doc := start(t, plan).finish(t, effects{"A": faster(1.2), "B": faster(1.1), "C": faster(0.9)}.world())
	if !doc.Validation.Confirmed || doc.Sweep.Status != events.SweepSucceeded || doc.ChargedS > plan.Budget.Seconds() {
		t.Errorf("confirmed %v, sweep %s, %v s, stopped as %s", doc.Validation.Confirmed, doc.Sweep.Status, doc.ChargedS, *doc.StopReason)
	}
}

func TestOneStopLetsASearchProveWhatItHasFoundAndTwoDoNot(t *testing.T) {
	for stops, kept := range map[int]bool{1: true, 2: false} {
		s, world := start(t, searching("A", "B", "C", "D", "E", "F", "G", "H")), effects{"A": faster(1.3)}.world()
		for s.Decide(); len(s.State.Verdicts) < 6; s.Decide() {
			s.Play(world)
		}
		for range stops {
			s.Append(events.Control("s"), &events.StopRequested{})
		}
		doc := s.finish(t, world)
		if doc.Validation.Confirmed != kept || doc.Search.Probes > 7 || *doc.StopReason != "user_stop_requested" {
			t.Errorf("%d stops: confirmed %v after %d probes, stopped as %s", stops, doc.Validation.Confirmed, doc.Search.Probes, *doc.StopReason)
		}
	}
}

func TestAProposalDuringTheValidationGetsAValidationAndASweepOfItsOwn(t *testing.T) {
	plan := decidetest.Plan("A", "C")
	plan.Sweep = &events.Sweep{Concurrency: []int{4}}
	for _, during := range []events.Purpose{events.ForValidation, events.ForSweep} {
		s, world := start(t, plan), effects{"A": faster(1.1), "C": faster(1.1), "B": faster(1.5)}.world()
		for s.Decide(); len(s.State.OfPurpose(during)) < 2 && !s.State.Ended.Known(); s.Decide() {
			s.Play(world)
		}
		// The second has lost a race for its name.
		s.Append(events.Control("s"), &events.VariantsProposed{Variants: decidetest.Plan("B", "A").Variants})
		doc := s.finish(t, world)
		if gain, speedup := *doc.Validation.GainPct, *doc.Sweep.Pairs[0].Speedup; gain < 75 || speedup < 1.75 || doc.Verdicts[3].Variant != "A-2" {
			t.Errorf("during the %s: validated %.0f%%, swept %.2f times, and the last is %s", during, gain, speedup, doc.Verdicts[3].Variant)
		}
	}
}

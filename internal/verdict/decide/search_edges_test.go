package decide_test

import (
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
)

func TestASearchFindsAGainUnderEveryWayOfGrading(t *testing.T) {
	measured := func(edit func(*events.Metrics)) func(*truth) {
		return func(t *truth) { t.edit = func(_ events.Load, m *events.Metrics) { edit(m) } }
	}
	better := func(by float64) func(*truth) {
		return func(t *truth) { t.speed, t.intvty, t.ttft = by*t.speed, by*t.intvty, t.ttft/by }
	}
	agentx := func(p *events.Plan) { p.Grading.BenchmarkMode, p.Grading.Objective = "agentx", "e2e_norm_intvty_p90" }
	atLimits := func(limit float64) func(*events.Plan) {
		return func(p *events.Plan) {
			p.Grading.Objective, p.Grading.Ladder, p.Grading.Limits = "throughput_at_limits", []int{2, 4}, map[string]float64{"ttft_p99_ms": limit}
		}
	}
	for name, c := range map[string]struct {
		plan  func(*events.Plan)
		every func(*truth)
	}{
		"no accuracy task":                     {plan: func(p *events.Plan) { p.Accuracy = nil }},
		"no noise":                             {every: func(t *truth) { t.speed = 100 }},
		"no threshold":                         {func(p *events.Plan) { p.Grading.MinGainPct = 0 }, func(t *truth) { t.speed = 100 }},
		"the fewest pairs":                     {plan: func(p *events.Plan) { p.Grading.MaxPairs = 2 }},
		"a latency":                            {plan: func(p *events.Plan) { p.Grading.Objective = "ttft_p99_ms" }},
		"per GPU":                              {plan: func(p *events.Plan) { p.Grading.PerGPU, p.Server.Baseline.GPUs = true, new(2) }},
		"a guarded axis":                       {plan: agentx},
		"a guarded axis that the results lack": {agentx, measured(func(m *events.Metrics) { m.E2ENormIntvtyP90 = nil })},
		"a ladder":                             {plan: atLimits(200)},
		"a ladder that the baseline fails":     {plan: atLimits(80)},
		"a script": {
			func(p *events.Plan) {
				p.Server.Baseline, p.Server.ArgsEnv = events.Launch{Engine: "script", Argv: []string{"bench.sh"}, EnvArgs: []string{"--size=1"}}, new("ARGS")
				p.Workload.Kind, p.Accuracy = "script", &events.Accuracy{Task: "quality_gate", Items: 1, Repeats: 1}
				p.Search.Levers[0].Settings[0].Args = []string{"--size", "2"}
			},
			func(t *truth) { t.Quality = &events.Quality{Passed: new(true)} },
		},
		"sweeps that fail": {
			func(p *events.Plan) { p.Sweep, p.Budget = &events.Sweep{Concurrency: []int{64}}, new(5*time.Hour) },
			func(t *truth) {
				t.edit = func(l events.Load, m *events.Metrics) { m.Valid = l.Concurrency < 64 }
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plan := searching("A", "IDLE", "SLOW")
			world := effects{"A": better(1.5), "SLOW": better(0.8)}
			if c.plan != nil {
				c.plan(&plan)
			}
			if c.every != nil {
				world[baseline] = c.every
			}
			s := start(t, plan)
			doc := s.finish(t, world.world())
			if doc.Best.Env["A"] == "" || doc.Best.Env["SLOW"] != "" {
				t.Errorf("the best sets %v: %s", doc.Best.Env, *doc.Search.Detail)
				for _, v := range doc.Verdicts {
					t.Log(v.Variant, v.Note, v.Reason)
				}
			}
		})
	}
}

func TestASearchThatUndoesRespeltFlagsStaysWithinItsSpace(t *testing.T) {
	plan := searching("B")
	plan.Server.Baseline = events.Launch{Engine: "llamacpp", Argv: []string{"llama-server", "-m", "m.gguf", "--threads=2"}}
	plan.Search.Levers[0].Settings[0].Args = []string{"-t=4"}
	plan.Variants = decidetest.Plan("A").Variants
	plan.Variants[0].ExtraArgs = []string{"--ctx-size=64"}
	s := start(t, plan)
	wantBest(t, s.finish(t, effects{"A": faster(1.2), "B": faster(1.2)}.world()), "A", "B")
}

func TestAnAuditorRefusesWhatTheSearchCouldNotHaveQueued(t *testing.T) {
	plan := searching("A")
	plan.Sweep = &events.Sweep{Concurrency: []int{4}}
	s, world := start(t, plan), effects{"A": faster(1.3)}.world()
	want := func(why string, origin events.Origin, v events.Variant) {
		t.Helper()
		if got := s.decisions.Check(&s.State, &events.Event{Chain: events.Decisions("s"), Data: &events.VariantQueued{Variant: v, Origin: origin}}); !strings.Contains(got, why) || (got == "") != (why == "") {
			t.Errorf("%s %+v: %q, want %q", origin, v, got, why)
		}
	}
	lever := decidetest.Plan("A").Variants[0]
	want("not running", events.FromSearch, lever)
	s.playUntil(t, world, purpose(events.ForScreen))
	want("", events.FromSearch, lever)
	want("origin", events.FromPlan, lever)
	for _, v := range []events.Variant{
		{ExtraEnvs: map[string]string{"A": "2"}}, {ExtraArgs: []string{"--model", "smaller"}}, {Command: []string{"other"}}, {GPUs: new(8)},
	} {
		want("more than", events.FromSearch, v)
	}
	s.playUntil(t, world, purpose(events.ForPair))
	want("wait for a verdict", events.FromSearch, lever)
	s.playUntil(t, world, purpose(events.ForSweep))
	want("not running", events.FromSearch, lever)
}

func TestAKeepTakesTheEarlierStacksSweepAway(t *testing.T) {
	plan := decidetest.Plan("A")
	plan.Sweep = &events.Sweep{Concurrency: []int{4}}
	s, world := start(t, plan), effects{"A": faster(1.2), "B": faster(1.5)}.world()
	s.playUntil(t, world, purpose(events.ForSweep))
	// The proposal arrives just as the first stack's sweep is recorded, before the session can end.
	follow := s.OnEvent
	s.OnEvent = func(e *events.Event) {
		follow(e)
		if _, swept := e.Data.(*events.SweepFinished); swept {
			s.Append(events.Control("s"), &events.VariantsProposed{Variants: decidetest.Plan("B").Variants})
		}
	}
	s.playUntil(t, world, purpose(events.ForValidation))
	switch doc := s.view.Session(); {
	case len(doc.Best.Stack) != 2:
		t.Errorf("len(doc.Best.Stack) is %v, want 2", len(doc.Best.Stack))
	case doc.Sweep != nil:
		t.Errorf("doc.Sweep is %v, want none", doc.Sweep)
	}
}

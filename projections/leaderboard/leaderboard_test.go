package leaderboard_test

import (
	"fmt"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/sessionstest"
	"gainsay/projections/leaderboard"
	"gainsay/projections/sharedstate"
)

// run plays a session on the weights "w", in which a variant named fast is 50 % faster.
func run(t *testing.T, name string, speed float64, edits ...func(*events.Plan)) *sharedstate.State {
	t.Helper()
	plan := decidetest.Plan()
	plan.Name = name
	for _, edit := range edits {
		edit(&plan)
	}
	var s decidetest.Session
	s.Start(plan)
	if err := s.Finish(sessionstest.Speeds(speed, map[string]float64{"fast": 1.5})); err != nil {
		t.Fatal(err)
	}
	serve(&s.State, func(events.Launch) string { return "w" })
	return &s.State
}

func serve(s *sharedstate.State, weights func(events.Launch) string) *sharedstate.State {
	for _, a := range s.Attempts {
		for _, trial := range a.Trials {
			trial.Ready.Data.Model = events.Model{Name: s.Plan().Name + ".gguf", SHA256: new(weights(trial.Launch))}
		}
	}
	return s
}

func tuned(p *events.Plan)   { p.Variants = decidetest.Plan("fast").Variants }
func checked(p *events.Plan) { p.Accuracy = decidetest.Task(400) }

func objective(key string) func(*events.Plan) {
	return func(p *events.Plan) { p.Grading.Objective = key }
}

func want(t *testing.T, wanted string, states ...*sharedstate.State) {
	t.Helper()
	var entries []leaderboard.Entry
	for _, s := range states {
		if e, ok := leaderboard.Of(s); ok {
			entries = append(entries, e)
		}
	}
	all, parts := leaderboard.Rank(entries), []string{}
	for _, board := range all.Boards {
		var names []string
		for _, e := range board.Entries {
			names = append(names, fmt.Sprint(*e.Rank, e.Name))
		}
		parts = append(parts, "["+strings.Join(names, " ")+"]")
	}
	for _, e := range all.Apart {
		parts = append(parts, e.Name+":"+string(*e.Reason))
	}
	if got := strings.Join(parts, " "); got != wanted {
		t.Errorf("got  %s\nwant %s", got, wanted)
	}
}

func TestOnlySessionsWithTheSameConditionsAreRankedTogether(t *testing.T) {
	want(t, "[1b 2a 3c] [1d] [1e] [1f] [1g]",
		run(t, "a", 120), run(t, "b", 100, tuned),
		run(t, "c", 90, func(p *events.Plan) { p.Workload.Requests = new(64) }),
		run(t, "d", 500, func(p *events.Plan) { p.Grading.BenchmarkMode = "agentx" }),
		run(t, "e", 500, func(p *events.Plan) { p.Workload.SharedPrefixTokens = 8 }),
		run(t, "f", 500, objective("total_throughput")),
		serve(run(t, "g", 500), func(events.Launch) string { return "other" }))
}

func TestTheLowestLatencyWins(t *testing.T) {
	want(t, "[1b 2a]", run(t, "a", 100, objective("ttft_mean_ms")), run(t, "b", 200, objective("ttft_mean_ms")))
}

func TestPerGPUDividesByEachLaunchsDevices(t *testing.T) {
	on := func(gpus int) func(*events.Plan) {
		return func(p *events.Plan) { p.Grading.PerGPU, p.Server.Baseline.GPUs = true, &gpus }
	}
	want(t, "[1b 2a] [1c]", run(t, "a", 400, on(8)), run(t, "b", 100, on(1)), run(t, "c", 900))
}

func TestSwappedWeightsAreRankedAsTheBaselinesModelOnlyWhenAccuracyWasChecked(t *testing.T) {
	swap := func(l events.Launch) string { return "w" + l.Env["fast"] }
	want(t, "[1b 2a] c:unchecked_weights", run(t, "a", 100), serve(run(t, "b", 100, tuned, checked), swap), serve(run(t, "c", 100, tuned), swap))
}

func TestSessionsWithoutATrustworthyFigureAreNotRanked(t *testing.T) {
	withdrawn, simulated, running := run(t, "a", 100), run(t, "b", 100), run(t, "c", 100)
	mixed, unvalidated := run(t, "d", 100, tuned, objective("e2e_norm_intvty_p90")), run(t, "e", 100, tuned)
	withdrawn.Withdrawn.Data, simulated.Simulated, running.Ended.Data = &events.SessionWithdrawn{}, true, nil
	mixed.Verdicts[0].Data.GradedOn, unvalidated.Validation.Data = new("output_throughput"), nil
	want(t, "a:withdrawn b:simulated c:running d:mixed_axis e:unvalidated", withdrawn, simulated, running, mixed, unvalidated)
}

func TestAProbeGradedOnAnotherMetricDoesNotExcludeItsSession(t *testing.T) {
	s := run(t, "a", 100, func(p *events.Plan) {
		p.Search = &events.Search{Levers: []events.Lever{{Name: "fast", Settings: []events.Setting{{Label: "1", Env: map[string]string{"fast": "1"}}}}}}
	})
	s.Verdicts[0].Data.GradedOn = new("total_throughput")
	want(t, "[1a]", s)
}

func TestImportsRankOnlyAmongThemselves(t *testing.T) {
	imported := func(name string, speed float64, objective *string) *sharedstate.State {
		var state sharedstate.State
		err := state.Apply(&events.Event{Chain: events.Control(name), Data: &events.SessionImported{
			Name: name, Model: &events.Model{Name: "a.gguf"}, Metrics: new(decidetest.Throughput(speed)),
			Workload: &events.ImportedWorkload{InputTokens: new(1), OutputTokens: new(100), Concurrency: new(4)},
			Grading:  events.ImportedGrading{BenchmarkMode: new("synthetic"), Objective: objective},
		}})
		if err != nil {
			t.Fatal(err)
		}
		return &state
	}
	axis := new("output_throughput")
	want(t, "[1a] [1c 1d 3b] e:unknown_axis", imported("b", 200, axis), imported("c", 300, axis), imported("d", 300, axis), imported("e", 900, nil), run(t, "a", 100))
}

//go:build e2e

package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"gainsay/events"
	"gainsay/internal/cli/demo"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/load/openai"
	"gainsay/internal/machine/proc"
)

// These tests tune a real llama-server, which takes every core, so none is parallel.

func realEngineAndModel(t *testing.T) (server string, models demo.ModelFiles) {
	t.Helper()
	return testenv.Must(demo.Engine(t.Context(), os.Stderr)), testenv.Must(demo.Model(t.Context(), os.Stderr))
}

const realWorkload = "workload: {api: completions, input_tokens: 16, output_tokens: 12, concurrency: 4, requests: 4, warmup_requests: 1}\n"

func TestRealShortSessionKeepsQ8AndItsRecipeServes(t *testing.T) {
	server, models := realEngineAndModel(t)
	u := newUser(t)
	u.write("plan.yaml", fmt.Sprintf("server: {command: [%q, -m, %q, -c, '2048']}\n", server, models.F16)+realWorkload+fmt.Sprintf(`
accuracy: {task: recall, keys: 3, limit: 40, max_drop_pct: 15}
variants:
  - {name: q8, extra_args: [--model, %q]}
  - {name: typo, extra_args: --no-such-flag}
`, models.Q8))
	s := u.session(0, "run", "plan.yaml")
	t.Log("\n" + u.run(0, "show").stdout.String())
	u.wantVerdicts(s, "q8 KEEP gain_proven", "typo FAILED bad_argument")
	testenv.Equal(t, "simulated", s.Simulated, false)
	testenv.Equal(t, "accuracy was checked", s.Best.AccuracyChecked, true)
	testenv.Equal(t, "the best line still names the F16 file", slices.Contains(s.Best.Argv, models.F16), false)
	if gain := *s.Validation.GainPct; gain <= 0 {
		t.Errorf("the validated gain is %.1f %%, want more than 0", gain)
	}

	port := testenv.Must(proc.FreePort())
	line := u.run(0, "recipe", "--port", strconv.Itoa(port)).stdout.String()
	u.spawn("sh", "-c", "exec env "+line)
	target := openai.Target{URL: "http://" + proc.Address(port)}
	var reply struct{ Choices []struct{ Text string } }
	u.until("the recipe's server answers", func() bool {
		return target.Post(t.Context(), "/v1/completions", struct {
			Prompt      string  `json:"prompt"`
			MaxTokens   int     `json:"max_tokens"`
			Temperature float64 `json:"temperature"`
		}{"The capital of France is", 4, 0}, &reply) == nil
	})
	u.wantText("its reply", reply.Choices[0].Text, "Paris")
}

func TestRealAccuracyGateStopsCoarseWeightsAndCache(t *testing.T) {
	server, models := realEngineAndModel(t)
	u := newUser(t)
	u.write("plan.yaml", fmt.Sprintf("server: {command: [%q, -m, %q, -c, '2048']}\n", server, models.Q8)+realWorkload+fmt.Sprintf(`
accuracy: {task: recall, keys: 3, limit: 300, when: always}
variants:
  - {name: q2-weights, extra_args: [-m, %q]}
  - {name: q4-kv-cache, extra_args: -ctk q4_0 -ctv q4_0 -fa on}
`, testenv.Must(demo.Quantize(t.Context(), server, models.F16, "Q2_K"))))
	s := u.session(0, "run", "plan.yaml")
	t.Log("\n" + u.run(0, "show").stdout.String())
	u.wantVerdicts(s, "q2-weights REVERT accuracy_drop", "q4-kv-cache REVERT accuracy_drop")
}

// At the stated rate, twenty such variants give two KEEPs in under 2 % of sessions.
func TestRealVariantsThatChangeNothingAreNotKept(t *testing.T) {
	server, models := realEngineAndModel(t)
	u := newUser(t)
	plan := fmt.Sprintf("server: {command: [%q, -m, %q, -c, '2048']}\n", server, models.Q8) + realWorkload + "accuracy: off\nvariants:\n"
	for i := range 20 {
		plan += fmt.Sprintf("  - {name: same-%d, extra_args: --alias same-%[1]d}\n", i+1)
	}
	u.write("plan.yaml", plan)
	s := u.session(0, "run", "plan.yaml")
	t.Log("\n" + u.run(0, "show").stdout.String())

	// For comparison, count what one run of each would have kept: the baseline's first launch against each variant's screen.
	var baseline, screens []float64
	requests := map[string]*events.TrialRequested{}
	for _, e := range u.events() {
		switch data := e.Data.(type) {
		case *events.TrialRequested:
			requests[data.Attempt] = data
		case *events.LoadMeasured:
			switch r := requests[e.Chain.Name]; {
			case r.Purpose == events.ForScreen:
				screens = append(screens, *data.Metrics.OutputThroughput)
			case r.Trials[data.Trial].Side == events.Anchor:
				baseline = append(baseline, *data.Metrics.OutputThroughput)
			}
		}
	}
	anchor, greedy, fixed := baseline[0], 0, 0
	for _, v := range screens {
		if v >= 1.01*anchor {
			anchor, greedy = v, greedy+1
		}
		if v >= 1.01*baseline[0] {
			fixed++
		}
	}
	mean, sd := stat.MeanStdDev(append(baseline, screens...), nil)
	t.Logf("noise %.1f %% over %d launches; %d launches in all; we kept %d; one run each keeps %d against the baseline, and %d when each KEEP becomes the anchor",
		100*sd/mean, len(baseline)+len(screens), s.Launches, s.Count(events.Keep), fixed, greedy)
	if len(s.Verdicts) != 20 || s.Count(events.Keep) > 1 || s.Count(events.Failed) > 0 {
		t.Errorf("%d verdicts, %d KEEPs, %d failures; want 20, at most 1, and none", len(s.Verdicts), s.Count(events.Keep), s.Count(events.Failed))
	}
}

func TestRealRegressionBetweenTwoBuilds(t *testing.T) {
	_, models := realEngineAndModel(t)
	older, newer := testenv.Must(demo.InstallEngine(t.Context(), "8646", os.Stderr)), testenv.Must(demo.InstallEngine(t.Context(), "9222", os.Stderr))
	u := newUser(t)
	command := func(server string) string { return fmt.Sprintf("[%q, -m, %q, -c, '2048']", server, models.Q8) }
	u.write("plan.yaml", "server: {command: "+command(older)+"}\n"+strings.Replace(realWorkload, "requests: 4", "requests: 8", 1)+`
grading: {mode: regression, max_loss_pct: 10, max_pairs: 8}
accuracy: {task: recall, keys: 3, limit: 140, max_drop_pct: 5}
variants: [{name: build-9222, command: `+command(newer)+"}]\n")
	p := u.start("run", "plan.yaml", "--json")
	<-p.done
	s := u.printed(p)
	t.Log("\n" + u.run(0, "show").stdout.String())

	versions := map[string]bool{}
	for _, e := range u.events() {
		if ready, ok := e.Data.(*events.TrialReady); ok && ready.EngineVersion != nil {
			versions[*ready.EngineVersion] = true
		}
	}
	v := s.Verdicts[0]
	testenv.Equal(t, "engine versions seen", len(versions), 2)
	testenv.Equal(t, "at least two pairs were measured", v.Pairs >= 2, true)
	testenv.Equal(t, "accuracy was tested", v.AccuracyTest != nil, true)
	if want := []int{0, 3, 1}[s.Regression()]; p.ProcessState.ExitCode() != want {
		t.Errorf("%s exited %d, want %d", v.Reason, p.ProcessState.ExitCode(), want)
	}
}

func TestRealTwoLaunchersTuneInOneSession(t *testing.T) {
	server, models := realEngineAndModel(t)
	u := newUser(t)
	u.write("plan.yaml", fmt.Sprintf("server: {command: [%q, -m, %q, -c, '2048', -t, '1']}\n", server, models.F16)+realWorkload+fmt.Sprintf(`
accuracy: {task: recall, keys: 3, limit: 40, max_drop_pct: 15}
variants: [{name: q8, extra_args: [-m, %q]}, {name: typo, extra_args: --no-such-flag}]
`, models.Q8))
	for _, service := range []string{"gate", "scorer", "report"} {
		u.start("serve", service)
	}
	for _, name := range []string{"left", "right"} {
		u.start("serve", "launcher", "--name", name, "--allow", server)
	}
	s := u.session(0, "submit", "plan.yaml", "--wait")
	t.Log("\n" + u.run(0, "show").stdout.String())
	u.wantVerdicts(s, "q8 KEEP gain_proven", "typo FAILED bad_argument")
	u.run(0, "verify")
	claims := map[string]int{}
	for _, e := range u.events() {
		if claim, ok := e.Data.(*events.AttemptClaimed); ok {
			claims[claim.Host.Name]++
		}
	}
	if t.Logf("attempts by launcher: %v", claims); len(claims) != 2 {
		t.Error("one launcher did all the work")
	}
}

func TestRealAgentSessionReusesPrefixes(t *testing.T) {
	server, models := realEngineAndModel(t)
	u := newUser(t)
	u.write("plan.yaml", fmt.Sprintf(`server: {command: [%q, -m, %q, -c, '2048', -np, '1', --metrics]}
workload: {kind: agentx, data: %q, scale: 0.002, time_scale: 0, concurrency: 1, requests: 8, warmup_requests: 0}
accuracy: off
`, server, models.Q8, testenv.SharedData(t, "serving/weka-trace-0291.json")))
	if s := u.session(0, "run", "plan.yaml"); s.Grading.BenchmarkMode != "agentx" || s.Grading.Objective != "e2e_norm_intvty_p90" {
		t.Errorf("graded as %+v, want agentx on e2e_norm_intvty_p90", s.Grading)
	}
	loads := 0
	for _, e := range u.events() {
		if load, ok := e.Data.(*events.LoadMeasured); ok {
			loads++
			sent, computed := *load.Metrics.InputTokens, load.Counters["llamacpp:prompt_tokens_total"]
			if t.Logf("%d prompt tokens sent, and the server's counter says that it computed %g", sent, computed); computed == 0 || computed > float64(sent)/2 {
				t.Errorf("want some of the prompt tokens computed, and at most half; the counters are %v", load.Counters)
			}
		}
	}
	if loads == 0 {
		t.Error("nothing was measured")
	}
}

package main

import (
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/schematest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/summary"
	"gainsay/internal/sim"
)

func TestSessionFromPlanToRecipe(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "SERVER_KEY=correct-horse-battery")
	u.simPlan(`--api-key ${secret:SERVER_KEY} --effect 'speculative-config:speed=2'`, fewItems+`name: whole
variants:
  - {name: "<b>spec</b>", extra_args: "--speculative-config '{\"method\": \"mtp\"}'"}
  - {name: typo, extra_args: --no-such-flag}
  - {name: greedy, extra_args: --oom}
sweep: {concurrency: [1, 2]}
`)
	run := u.run(0, "run", "plan.yaml")
	u.wantText("the last screen", run.stdout.String(), "SIMULATED", "Kept 1 of 3 variants", "unrecognized arguments", "Launch line")
	u.wantText("the progress", run.stderr.String(), "baseline, launch 1", "pair 1", " left")
	if strings.ContainsAny(run.stdout.String()+run.stderr.String(), "\r\x1b") {
		t.Error("output that is not a terminal has control characters")
	}

	s := u.session(0, "show", "whole")
	u.wantVerdicts(s, "<b>spec</b> KEEP gain_proven", "typo FAILED bad_argument", "greedy FAILED out_of_memory")
	launches := u.journal(sim.Launch)
	testenv.Equal(t, "simulated", s.Simulated, true)
	testenv.Equal(t, "the gain was validated", s.Validation.GainPct != nil, true)
	testenv.Equal(t, "concurrency levels in the sweep", len(s.Sweep.Pairs), 2)
	testenv.Equal(t, "the sweep found a best concurrency", s.Sweep.BestConc != nil, true)

	all := u.events()
	writers := map[events.Writer]bool{}
	for _, e := range all {
		writers[e.Chain.Writer] = true
		if strings.Contains(string(e.Raw), "correct-horse") {
			t.Errorf("%s holds the secret", e.Type)
		}
		if err := schematest.Event(e.Raw); err != nil {
			t.Errorf("%s: %v", e.Type, err)
		}
	}
	if len(writers) != 5 {
		t.Errorf("writers = %v, want the operator and all four services", writers)
	}

	// The recipe starts what was measured, once it is given that trial's port.
	measured := s.Verdicts[slices.IndexFunc(s.Verdicts, func(v summary.Verdict) bool { return v.Variant == s.Best.Stack[len(s.Best.Stack)-1] })].Argv
	line := u.run(0, "recipe", "--port", measured[slices.Index(measured, "--port")+1]).stdout.String()
	u.spawn("sh", "-c", strings.Replace(line, "gainsay simulate", "exec gainsay simulate", 1))
	u.until("the recipe's server has started", func() bool { return len(u.journal(sim.Launch)) > len(launches) })
	ran := u.journal(sim.Launch)[len(launches)].Argv
	if !slices.ContainsFunc(launches, func(e sim.Entry) bool { return slices.Equal(e.Argv, ran) }) {
		t.Errorf("%s ran %q, which no trial did", line, ran)
	}
	if !slices.Contains(ran, `{"method": "mtp"}`) {
		t.Errorf("%s ran %q, without the variant's JSON as one argument", line, ran)
	}

	u.run(0, "report", "-o", "report.html")
	u.wantText("the report", u.read("report.html"), "<svg", "&lt;b&gt;spec&lt;/b&gt;")
	if len(u.events()) != len(all) {
		t.Error("the report differs from the one that the service recorded, though the events are the same")
	}
}

func TestSlowFirstRequestsAreLeftOutOfTheMeasurement(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.simPlan("--slow-first 4 --slow-factor 10", "accuracy: off\nvariants: [{name: same, extra_args: --label same}]")
	u.editPlan("--ttft 40ms --gap 20ms", "--ttft 20ms --gap 10ms")
	u.wantVerdicts(u.session(0, "run", "plan.yaml"), "same REVERT")
	// When warm, four streams give 355 tokens/s. A load with one cold request gives at most a tenth of that.
	loads := payloads[events.LoadMeasured](u.events())
	if len(loads) < 2 {
		t.Fatalf("%d loads were measured, want at least 2", len(loads))
	}
	for _, load := range loads {
		if speed := *load.Metrics.OutputThroughput; speed < 40 {
			t.Errorf("a load was measured cold, at %.0f tokens/s", speed)
		}
	}
}

func TestServerThatHoldsThePortGetsNoLoad(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	healthy := sim.New(sim.Config{})
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		healthy.ServeHTTP(w, r)
	}))
	defer other.Close()
	u := newUser(t)
	u.simPlan("", "accuracy: off")
	u.editPlan("{port}", fmt.Sprint(other.Listener.Addr().(*net.TCPAddr).Port))
	s := u.session(0, "run", "plan.yaml")
	testenv.Equal(t, "requests to the other server", requests.Load(), 0)
	testenv.Equal(t, "the baseline is valid", s.Baseline.Metrics.Valid, true)
}

func TestAccuracyGate(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	var data strings.Builder
	for i := range 40 {
		fmt.Fprintf(&data, "{\"prompt\": \"Spell the code of agent %d.\", \"answer\": \"%03d\"}\n", i, i)
	}
	u.write("qa.jsonl", data.String())
	u.simPlan("--answers qa.jsonl", `accuracy: {task: qa, data: qa.jsonl, max_drop_pct: 8}
variants:
  - {name: fifth, extra_args: --speed 2 --wrong 0.25}
  - {name: dodges, extra_args: --speed 2 --wrong 0.25, extra_envs: {RUN_EVAL: false}}
  - {name: all-wrong, extra_args: --speed 2 --wrong 1}
  - {name: refuses, extra_args: --speed 2 --refuse-eval}
`)
	s := u.session(0, "run", "plan.yaml")
	u.wantVerdicts(s, "fifth REVERT accuracy_drop", "dodges REVERT accuracy_drop", "all-wrong REVERT accuracy_drop", "refuses REVERT accuracy_unavailable")
	testenv.Equal(t, "the baseline's score", *s.Baseline.Accuracy.Score, 1)
	testenv.Equal(t, "the score of all-wrong", *s.Verdicts[2].Accuracy.Score, 0)
	testenv.Equal(t, "the score of refuses", s.Verdicts[3].Accuracy.Score, nil)
	testenv.Equal(t, "errored items of refuses", s.Verdicts[3].Accuracy.Errored, 40)
}

func TestNoLevelOfASweepHitsThePrefixCacheOfAnEarlierOne(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.simPlan("--prefix-cache --prefill 100us", "accuracy: off\nsweep: {concurrency: [1, 2, 4]}")
	u.editPlan("input_tokens: 32", "input_tokens: 256")
	if s := u.session(0, "run", "plan.yaml"); len(s.Sweep.Pairs) != 3 || s.Sweep.Pairs[2].BaselineValue == nil {
		t.Fatalf("the sweep is %+v, want three levels with the last one measured", s.Sweep)
	}
	loads := u.journal(sim.Load)
	last := loads[len(loads)-1].Launch
	sweep := slices.DeleteFunc(loads, func(e sim.Entry) bool { return e.Launch != last })
	if len(sweep) < 10 {
		t.Errorf("the sweep sent %d requests, want at least 10", len(sweep))
	}
	for _, request := range sweep {
		testenv.Equal(t, "cached tokens in a request of the sweep", request.CachedTokens, 0)
	}
}

func TestRegressionModeExitStatus(t *testing.T) {
	t.Parallel()
	// The script's speed is a function of its launch number, so each outcome is certain.
	for status, speed := range map[int]string{0: "1000 + n % 2", 1: "800 + n % 2", 3: "840 + n % 4 * 100"} {
		u := newUser(t)
		u.write("bench.sh", `#!/bin/sh
echo >> "count$NEW"; n=$(wc -l < "count$NEW"); speed=$((1000 + n % 2))
[ -z "$NEW" ] || speed=$((`+speed+`))
echo '{"output_throughput": '$speed', "quality_gate": {"passed": true}}' > "$RESULT_DIR/inferencex_result.json"
`)
		u.write("plan.yaml", "server: {engine: script, command: ./bench.sh}\ngrading: {mode: regression, max_pairs: 6}\nvariants: [{name: new, extra_envs: {NEW: 1}}]")
		u.wantText("the last screen", u.run(status, "run", "plan.yaml").stdout.String(), map[int]string{0: "Passed", 1: "Regressed", 3: "Inconclusive"}[status])
	}
}

func TestScriptIsGradedOnItsResultAndItsQualityGate(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "HYPERLOOM_PERF_METRIC=intvty_v1")
	u.write("bench.sh", `#!/bin/sh
out="$RESULT_DIR/inferencex_result.json"
set -- $EXTRA_CUSTOM_ARGS
case "$*" in
  *--missing*) ;;
  *--malformed*) echo '{"output_throughput": 9' > "$out" ;;
  *--nothing-done*) echo '{"output_throughput": 900, "completed": 0, "quality_gate": {"passed": true}}' > "$out" ;;
  *--blurry*) echo '{"output_throughput": 900, "quality_gate": {"ssim": 0.5, "ssim_min": 0.9}}' > "$out" ;;
  *--ungated*) echo '{"output_throughput": 900}' > "$out" ;;
  *--fast*) echo '{"output_throughput": 150, "quality_gate": {"passed": true}}' > "$out" ;;
  *) echo '{"output_throughput": 100, "quality_gate": {"passed": true}}' > "$out" ;;
esac
`)
	plan := "server: {engine: script, command: ./bench.sh, args_env: EXTRA_CUSTOM_ARGS}\nvariants:\n"
	for _, name := range []string{"missing", "malformed", "nothing-done", "blurry", "ungated", "fast"} {
		plan += fmt.Sprintf("  - {name: %s, extra_args: --%[1]s}\n", name)
	}
	u.write("plan.yaml", plan)
	s := u.session(0, "run", "plan.yaml", "--no-eval")
	u.wantVerdicts(s, "missing FAILED invalid_measurement", "malformed FAILED invalid_measurement", "nothing-done FAILED invalid_measurement",
		"blurry REVERT accuracy_drop", "ungated REVERT accuracy_unavailable", "fast KEEP gain_proven")
	testenv.Equal(t, "the validation's metric", *s.Validation.GradedOn, "output_throughput")
	testenv.Equal(t, "the best arguments", s.Best.Env["EXTRA_CUSTOM_ARGS"], "--fast")
	if gain := *s.Validation.GainPct; math.Abs(gain-50) > 1e-6 {
		t.Errorf("the validated gain is %v %%, want 50", gain)
	}
}

func TestOutsideClientMeasuresOurServer(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("client.sh", `#!/bin/sh
gainsay bench --url "$1" --input-tokens 32 --output-tokens 8 --concurrency 4 --requests 4 --warmup-requests 0 --vllm-json "$2"
`)
	u.write("plan.yaml", `server: {engine: openai, command: "gainsay simulate --port {port} --ttft 40ms --gap 20ms"}
workload: {kind: command, command: [./client.sh, "{url}", "{result}"]}
grading: {objective: e2e_norm_intvty_p90, min_gain_pct: 30, max_pairs: 12}
accuracy: off
variants: [{name: fast, extra_args: --speed 2}]
`)
	// vLLM's summary has no interactivity, so the variant falls back and the validation cannot.
	s := u.session(1, "run", "plan.yaml")
	u.wantVerdicts(s, "fast KEEP gain_proven")
	v := s.Verdicts[0]
	testenv.Equal(t, "the objective", s.Grading.Objective, "e2e_norm_intvty_p90")
	testenv.Equal(t, "the verdict's metric", *v.GradedOn, "output_throughput")
	testenv.Equal(t, "the verdict says why it fell back", v.DegradeReason != nil, true)
	testenv.Equal(t, "the validated gain", s.Validation.GainPct, nil)
	testenv.Equal(t, "the status", s.Status, events.StatusDegraded)
	u.wantText("the notes", strings.Join(s.Validation.Notes, "\n"), "1 comparison(s) fell back", "accuracy was not checked")
}

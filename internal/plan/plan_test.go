package plan_test

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gainsay/events"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/plan"
)

// minimal is two lines long, so what a test appends starts on line 3.
const minimal = "server:\n  command: my-server --port {port}\n"

// folder is a plan's folder, with stand-ins for the programs on its own PATH.
type folder struct {
	dir     string
	options plan.Options
}

func newFolder(t *testing.T, environ ...string) *folder {
	t.Helper()
	f, bin := &folder{dir: t.TempDir()}, t.TempDir()
	for _, name := range []string{"my-server", "llama-server", "vllm", "python3", "sh", "bash", "taskset"} {
		write(t, filepath.Join(bin, name), "#!/bin/sh\n")
	}
	f.options.Environ = append([]string{"PATH=" + bin}, environ...)
	return f
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

func (f *folder) add(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(f.dir, name)
	write(t, path, text)
	return path
}

func (f *folder) parse(t *testing.T, text string) (*plan.Resolved, error) {
	return plan.Parse(t.Context(), []byte(text), "plan.yaml", f.dir, f.options)
}

func (f *folder) must(t *testing.T, text string) events.Plan {
	t.Helper()
	r, err := f.parse(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return r.Plan
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func noted(p events.Plan, text string) bool {
	return slices.ContainsFunc(p.Notes, func(note string) bool { return strings.Contains(note, text) })
}

func TestOneCommandGetsEveryDefault(t *testing.T) {
	p := newFolder(t).must(t, minimal)
	equal(t, "server", p.Server, events.Server{
		Syntax: engine.Syntax(),
		Baseline: events.Launch{
			Engine: "openai", Argv: []string{"my-server", "--port", "{port}"},
			EnvArgs: []string{}, Env: map[string]string{}, Unset: []string{},
		},
		DenyArgs: []string{"--no-enable-prefix-caching"}, ReadyTimeout: 15 * time.Minute, StallTimeout: new(15 * time.Minute),
	})
	equal(t, "workload", *p.Workload, events.Workload{
		Kind: "synthetic", API: "chat", InputTokens: events.Range{Min: 1024, Max: 1024}, OutputTokens: &events.Range{Min: 256, Max: 256},
		MaxOutputTokens: 2048, Scale: 1, TimeScale: 1, ExtraBody: map[string]json.RawMessage{}, Concurrency: 16,
		Arrival: "poisson", Burstiness: 1, WarmupRequests: 16, RequestTimeout: 10 * time.Minute, Goodput: map[string]float64{},
	})
	equal(t, "grading", p.Grading, events.Grading{
		Mode: events.ModeTune, BenchmarkMode: "synthetic", Objective: "output_throughput", MinGainPct: 1, MaxLossPct: 2,
		NoisePct: 5, FalseKeepRate: 0.01, MaxPairs: 10, Limits: map[string]float64{}, Guards: map[string]float64{}, Ladder: []int{},
	})
	a, f := p.Task(), p.Fidelity
	equal(t, "fidelity", []any{p.Accuracy == nil, f.Source, f.MaxDivergence, f.Concurrency, f.When}, []any{true, "built_in", 0.01, 16, "before_keep"})
	equal(t, "accuracy", []any{a.Task, a.Items, a.Concurrency, a.MaxDropPct, a.When, a.Seed}, []any{"recall", 1000, 16, 2.0, "before_keep", int64(1)})
	equal(t, "the rest", []any{p.Name, p.Seed, p.Budget == nil, p.NeedsDir, len(p.Notes)}, []any{"plan", int64(1), true, false, 0})
}

func TestJSONGivesTheSamePlanAsYAML(t *testing.T) {
	f := newFolder(t)
	fromJSON := f.must(t, "{\n\t\"$schema\": \"plan.json\",\n\t\"server\": {\"command\": [\"my-server\", \"--port\", \"{port}\", \"\\ud83d\\ude00 a\\/b\\u00e9\"], \"env\": {\"N\": 1.50}},\n"+
		"\t\"workload\": {\"concurrency\": 4.0, \"rate\": 1e1, \"extra_body\": {\"top_p\": 0.9, \"x\": {\"b\": null, \"a\": [true, \"1\"]}}},\"accuracy\":\"off\"\n}")
	fromYAML := f.must(t, `
server:
  command: [my-server, --port, {port}, 😀 a/bé]
  env: {N: 1.50}
workload:
  concurrency: 4
  rate: 10
  extra_body: {top_p: .9, x: {b: ~, a: [True, "1"]}}
accuracy: off`)
	equal(t, "plan", fromJSON, fromYAML)
	equal(t, "body", string(fromYAML.Workload.ExtraBody["x"]), `{"b":null,"a":[true,"1"]}`)
	if fromYAML.Accuracy != nil {
		t.Error("accuracy is on")
	}
}

func TestValuesStayText(t *testing.T) {
	p := newFolder(t).must(t, `
server:
  command: [my-server, --port, "{port}", 007, 1.10, no, 0x1F, 1e3, 12:30, 2024-01-02]
  env: {NAME: no, X: 007, V: 1.10, B: True, E: "", O: 0o7, U: 1_000, S: !!str 5, PORT: {port}}
variants: [{name: 007}, {name: no}]`)
	equal(t, "argv", p.Server.Baseline.Argv[3:], []string{"007", "1.10", "no", "0x1F", "1e3", "12:30", "2024-01-02"})
	equal(t, "env", p.Server.Baseline.Env, map[string]string{
		"NAME": "no", "X": "007", "V": "1.10", "B": "True", "E": "", "O": "0o7", "U": "1_000", "S": "5", "PORT": "{port}",
	})
	equal(t, "names", []string{p.Variants[0].Name, p.Variants[1].Name}, []string{"007", "no"})
}

func TestUnquotedValuesKeepTheirTabsAndColons(t *testing.T) {
	p := newFolder(t).must(t, "server: {command: [my-server, 127.0.0.1:8, a\tb], env: {ADDR: host:8, P: {port}}}")
	equal(t, "argv", p.Server.Baseline.Argv[1:], []string{"127.0.0.1:8", "a\tb"})
	equal(t, "env", p.Server.Baseline.Env["ADDR"], "host:8")
}

func TestACommandMayRunOverSeveralLines(t *testing.T) {
	want := []string{"my-server", "--port", "{port}", "-t", "2", "--cfg", `{"a":"b   c"}`}
	for name, text := range map[string]string{
		"continued":           "|\n    my-server --port {port} \\\n      -t 2 \\\n      --cfg '{\"a\":\"b   c\"}'",
		"a flag to a line":    "|\n    my-server --port {port}\n    -t 2  # two cores\n    --cfg {\"a\":\"b   c\"}",
		"folded":              ">-\n    my-server --port {port}\n    -t 2\n    --cfg {\"a\":\"b   c\"}",
		"plain":               "my-server --port {port}\n    -t 2\n    --cfg {\"a\":\"b   c\"}",
		"pasted with its \\":  "my-server --port {port} \\\n    -t 2 \\\n    --cfg {\"a\":\"b   c\"}",
		"folded with its \\":  ">\n    my-server --port {port} \\\n    -t 2 \\\n    --cfg {\"a\":\"b   c\"}",
		"a word to each line": "\n    - my-server\n    - --port\n    - {port}\n    - -t\n    - 2\n    - --cfg\n    - '{\"a\":\"b   c\"}'",
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, "argv", newFolder(t).must(t, "server:\n  command: "+text+"\n").Server.Baseline.Argv, want)
		})
	}
}

func TestAnchorsAndMergesShareSettings(t *testing.T) {
	p := newFolder(t).must(t, minimal+`variants:
  - &first {name: a, extra_args: --x 1, extra_envs: &envs {A: 1}}
  - <<: *first
    name: b
    extra_envs: {<<: *envs, B: 2}`)
	b := p.Variants[1]
	equal(t, "variant", []any{b.Name, b.ExtraArgs, b.ExtraEnvs}, []any{"b", []string{"--x", "1"}, map[string]string{"A": "1", "B": "2"}})
}

func TestEngineVariablesAreCapturedAndCredentialsOnlyNamed(t *testing.T) {
	f := newFolder(t, "OMP_NUM_THREADS=2", "VLLM_USE_V1=1", "VLLM_API_KEY=hunter2", "HF_TOKEN=hunter3", "NCCL_DEBUG=INFO", "EDITOR=vi", "MODEL=a/b")
	p := f.must(t, `server:
  command: A=1 env -u NCCL_DEBUG vllm serve $MODEL --hf-token $HF_TOKEN --max-tokens 5 --tokenizer t
  env: {VLLM_USE_V1: 0}
  api_key: ${secret:VLLM_API_KEY}`)
	equal(t, "baseline", p.Server.Baseline, events.Launch{
		Engine: "vllm", Argv: strings.Fields("vllm serve a/b --hf-token ${secret:HF_TOKEN} --max-tokens 5 --tokenizer t"), EnvArgs: []string{},
		Env:   map[string]string{"A": "1", "OMP_NUM_THREADS": "2", "VLLM_USE_V1": "0", "VLLM_API_KEY": "${secret:VLLM_API_KEY}"},
		Unset: []string{"NCCL_DEBUG"}, GPUs: new(1),
	})
	if text, _ := json.Marshal(p); strings.Contains(string(text), "hunter") {
		t.Errorf("a credential is in the plan: %s", text)
	}
}

func TestHyperloomVariablesApplyOnlyToKeysThatThePlanLeavesOut(t *testing.T) {
	const tail = "e2e_norm_intvty_p90"
	for _, c := range []struct {
		environ, text   string
		mode, objective string
		band            float64
	}{
		{"HYPERLOOM_AGENTX=1", "", "agentx", tail, 5},
		{"HYPERLOOM_AGENTX=0", "", "synthetic", "output_throughput", 5},
		{"HYPERLOOM_AGENTX=true", "workload: {kind: synthetic}", "synthetic", "output_throughput", 5},
		{"HYPERLOOM_AGENTX=1 HYPERLOOM_PERF_METRIC=anything", "", "agentx", "output_throughput", 5},
		{"HYPERLOOM_PERF_METRIC=INTVTY_V1 HYPERLOOM_PERF_NOISE_PCT=3.5", "", "synthetic", tail, 3.5},
		{"HYPERLOOM_PERF_METRIC=intvty_v1 HYPERLOOM_PERF_NOISE_PCT=3.5", "grading: {objective: output_throughput, noise_pct: 0}", "synthetic", "output_throughput", 0},
		{"HYPERLOOM_PERF_METRIC=output", "grading: {objective: " + tail + "}", "synthetic", tail, 5},
		{"HYPERLOOM_PERF_NOISE_PCT=NaN", "", "synthetic", "output_throughput", 5},
	} {
		g := newFolder(t, strings.Fields(c.environ)...).must(t, minimal+c.text).Grading
		equal(t, c.environ+" "+c.text, []any{g.BenchmarkMode, g.Objective, g.NoisePct}, []any{c.mode, c.objective, c.band})
	}
}

func TestTheDefaultLadderSurroundsTheConcurrency(t *testing.T) {
	const grading = "grading: {objective: throughput_at_limits, limits: {ttft_p99_ms: 500}"
	f := newFolder(t)
	equal(t, "16", f.must(t, minimal+grading+"}").Grading.Ladder, []int{4, 8, 16, 32, 64})
	equal(t, "2", f.must(t, minimal+grading+"}\nworkload: {concurrency: 2}").Grading.Ladder, []int{1, 2, 4, 8})
	equal(t, "given", f.must(t, minimal+grading+", ladder: [8, 2, 8]}").Grading.Ladder, []int{2, 8})
}

func TestTheDenyListBindsVariantsAndTheSearchButNeverTheBaseline(t *testing.T) {
	const line = "vllm serve m --no-enable-prefix-caching --max-model-len 32768 --seed -1"
	const text = "server:\n  command: " + line + "\n"
	first := func(p events.Plan) string {
		l, _, err := recipe.Apply(p.Server, p.Server.Baseline, p.Variants[0])
		if err != nil {
			t.Fatal(err)
		}
		return strings.Join(l.Argv, " ")
	}
	p := newFolder(t).must(t, text+"variants: [{name: cache, extra_args: --enable-prefix-caching}]")
	equal(t, "the baseline under the default list", strings.Join(p.Server.Baseline.Argv, " "), line)
	equal(t, "turning the cache on", first(p), "vllm serve m --max-model-len 32768 --seed -1 --enable-prefix-caching")

	p = newFolder(t).must(t, text+`  deny_args: [--max-model-len, --no-enable-prefix-caching]
variants: [{name: short, extra_args: --max-model-len 2048 -tp 4}]
search: {flags: {--max-model-len: [2048], --no-enable-prefix-caching: [false], --seed: [2]}}`)
	equal(t, "the baseline", strings.Join(p.Server.Baseline.Argv, " "), line)
	equal(t, "the variant", first(p), line+" -tp 4")
	if len(p.Search.Levers) != 1 || !noted(p, "--max-model-len stays as it was") {
		t.Errorf("got the levers %+v and the notes %q, want --seed alone and a note", p.Search.Levers, p.Notes)
	}

	p = newFolder(t).must(t, "server: {command: vllm serve m}\nvariants: [{name: cold, extra_args: --no-enable-prefix-caching -tp 4 --seed -1}]")
	equal(t, "a variant under the default list", first(p), "vllm serve m -tp 4 --seed -1")
}

func TestPathsStartAtThePlansFolder(t *testing.T) {
	f := newFolder(t)
	program := f.add(t, "serve", "#!/bin/sh\n")
	f.add(t, "m.gguf", "")
	f.add(t, "module.py", "")
	for command, needsDir := range map[string]bool{
		"./serve --port {port}":                         false,
		"./serve --port {port} --model=m.gguf":          true,
		"M=m.gguf ./serve --port {port}":                true,
		"./serve --port {port} -m " + f.dir + "/m.gguf": false,
		"python3 -m module --port {port}":               true,
	} {
		r, err := plan.Load(t.Context(), f.add(t, "night run.yaml", "server:\n  command: "+command), f.options)
		if err != nil {
			t.Fatal(err)
		}
		want := program
		if strings.HasPrefix(command, "python3") {
			want = "python3"
		}
		equal(t, command, []any{r.Plan.Server.Baseline.Argv[0], r.Plan.NeedsDir, r.Plan.Dir, r.Plan.Name}, []any{want, needsDir, f.dir, "night run"})
	}
}

func TestDataIsCitedByHash(t *testing.T) {
	f := newFolder(t)
	f.add(t, "prompts.jsonl", `{"prompt":"Why is the sky blue?"}`)
	f.add(t, "qa.csv", "prompt,answer\n1+1?,2\n2+2?,4\n")
	r, err := f.parse(t, minimal+"workload: {kind: prompts, data: prompts.jsonl, output_tokens: natural}\naccuracy: {task: qa, data: qa.csv}")
	if err != nil {
		t.Fatal(err)
	}
	var hashes []string
	for _, blob := range r.Blobs {
		sum := sha256.Sum256(blob)
		hashes = append(hashes, hex.EncodeToString(sum[:]))
	}
	equal(t, "hashes", hashes, []string{r.Plan.Workload.Data.SHA256, r.Plan.Accuracy.Data.SHA256})
	equal(t, "the rest", []any{r.Plan.Accuracy.Items, r.Plan.Workload.OutputTokens == nil, r.Plan.NeedsDir}, []any{2, true, false})
}

func TestArgsEnvStartsFromTheVariablesOwnArguments(t *testing.T) {
	const text = "server:\n  command: sh launch.sh {port}\n  args_env: EXTRA_VLLM_ARGS\n"
	f := newFolder(t, "EXTRA_VLLM_ARGS=--from environment")
	f.add(t, "launch.sh", "")
	equal(t, "environment", f.must(t, text).Server.Baseline.EnvArgs, []string{"--from", "environment"})

	p := f.must(t, text+`  env:
    EXTRA_VLLM_ARGS: >-
      --cfg {"a": ["*b*", 1]} --seed 1
variants: [{name: v, remove_args: [--seed], extra_server_args: --tp 2, provenance: default_grid}]`)
	l, _, err := recipe.Apply(p.Server, p.Server.Baseline, p.Variants[0])
	if err != nil {
		t.Fatal(err)
	}
	words, env, _ := recipe.Bind(p.Server, l, 81)
	equal(t, "argv", words, []string{"sh", "launch.sh", "81"})
	equal(t, "env", env, map[string]string{"EXTRA_VLLM_ARGS": `--cfg {"a":["*b*",1]} --tp 2`})
}

func TestAVariantsCommandFindsItsEngine(t *testing.T) {
	f := newFolder(t)
	f.add(t, "new-build", "#!/bin/sh\n")
	p := f.must(t, `server: {command: llama-server -m a}
variants:
  - {name: build, command: X=1 ./new-build}
  - {name: known, command: vllm serve m}
  - {name: unknown, command: "my-server --port {port}"}`)
	var engines []string
	for _, v := range p.Variants {
		engines = append(engines, *v.Engine)
	}
	equal(t, "engines", engines, []string{"llamacpp", "vllm", "openai"})
	equal(t, "build", []any{p.Variants[0].Command, p.Variants[0].ExtraEnvs}, []any{[]string{filepath.Join(f.dir, "new-build")}, map[string]string{"X": "1"}})
}

func TestAScriptIsGradedOnOutputAndKeepsItsQualityGate(t *testing.T) {
	f := newFolder(t, "HYPERLOOM_PERF_METRIC=intvty_v1")
	f.add(t, "bench.sh", "")
	const text = "server: {engine: script, command: bash bench.sh}\nvariants: [{name: v, extra_envs: {A: 1}}]\n"
	off := f.must(t, text+"accuracy: off")
	f.options.NoEval = true
	for _, p := range []events.Plan{off, f.must(t, text)} {
		equal(t, "script", []any{p.Grading.Objective, p.Workload.Kind, len(p.Workload.Command), p.Accuracy.Task}, []any{"output_throughput", "command", 0, "quality_gate"})
		switch {
		case !noted(p, "always graded on output"):
			t.Errorf("no note says that a script is graded on output: %q", p.Notes)
		case !noted(p, "stays on"):
			t.Errorf("no note says that the quality_gate stays on: %q", p.Notes)
		}
	}
}

func TestAnOutsideClientKeepsItsOwnVariables(t *testing.T) {
	p := newFolder(t).must(t, minimal+"workload:\n  command: [N=5, vllm, bench, serve, --base-url, {url}]\n  result: out.json")
	equal(t, "client", p.Workload.Command, strings.Fields("env N=5 vllm bench serve --base-url {url}"))
	equal(t, "the rest", []any{p.Workload.Kind, *p.Workload.Result, len(p.Server.Baseline.Env)}, []any{"command", "out.json", 0})
}

func TestOptionsAndModesShapeTheAccuracyCheck(t *testing.T) {
	const text = minimal + "variants: [{name: v}]\nsweep: {concurrency: [4, 1]}\nworkload: {concurrency: 3}\n"
	f := newFolder(t)
	p := f.must(t, text+"grading: {mode: regression}\naccuracy: {limit: 133}")
	equal(t, "regression", []any{p.Accuracy.When, p.Sweep.Concurrency}, []any{"always", []int{1, 4}})

	f.options.NoEval = true
	if p := f.must(t, text+"accuracy: {limit: 5}"); p.Accuracy != nil {
		t.Error("NoEval left the accuracy check on")
	}
	f.options.NoEval, f.options.EvalOnly = false, true
	p = f.must(t, text+"accuracy: {limit: 5}")
	equal(t, "EvalOnly", []any{p.Workload == nil, p.Sweep == nil, len(p.Variants), p.Accuracy.Items, p.Accuracy.Concurrency}, []any{true, true, 0, 5, 3})
}

func TestSpeculationIsUnrepresentativeOnlyOnRandomText(t *testing.T) {
	const text = "server: {command: llama-server}\nvariants: [{name: spec, extra_args: --spec-type ngram-mod}, {name: threads, extra_args: -t 2}]\n"
	f := newFolder(t)
	switch p := f.must(t, text); {
	case !noted(p, "variant spec changes speculative"):
		t.Errorf("no note warns of the speculative variant: %q", p.Notes)
	case noted(p, "variant threads"):
		t.Errorf("a note warns of the threads variant: %q", p.Notes)
	}
	f.add(t, "prompts.jsonl", `{"prompt":"Why is the sky blue?"}`)
	if p := f.must(t, text+"workload: {kind: prompts, data: prompts.jsonl}"); noted(p, "unrepresentative") {
		t.Errorf("notes: %q", p.Notes)
	}
}

func TestFlagsGiveTheSameSectionsAsAPlan(t *testing.T) {
	f := newFolder(t)
	want := f.must(t, minimal+"fidelity: off\nworkload: {input_tokens: [8, 16], duration: 5s, rate: 2, burstiness: 0.5, extra_body: {top_p: 0.9}}")
	var w plan.Workload
	for key, value := range map[string]string{"input_tokens": "[8,16]", "duration": "5s", "rate": "2", "burstiness": "0.5", "extra_body": `{"top_p":0.9}`} {
		if err := plan.Set(&w, key, value); err != nil {
			t.Fatal(err)
		}
	}
	got, err := plan.ResolveWorkload(w, f.dir, f.options)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "workload", got.Plan.Workload, want.Workload)
	equal(t, "arrival", want.Workload.Arrival, "gamma")

	got, err = plan.ResolveAccuracy(t.Context(), plan.Accuracy{}, "http://127.0.0.1:1", f.dir, f.options)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "accuracy", got.Plan.Accuracy, want.Accuracy)

	equal(t, "type", plan.Set(&w, "output_tokens", "many").Error(), "--output-tokens: expected a number or a range, found text")
	_, err = plan.ResolveWorkload(plan.Workload{WarmupRequests: new(-1)}, f.dir, f.options)
	equal(t, "range", err.Error(), "--warmup-requests: must be at least 0, not -1")
}

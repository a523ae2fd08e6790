package recipe_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
)

// T is what both testing and rapid offer.
type T interface {
	Helper()
	Fatal(args ...any)
	Errorf(format string, args ...any)
}

func split(t T, line string) []string {
	t.Helper()
	words, err := argv.SplitArgs(line, nil)
	if err != nil {
		t.Fatal(err)
	}
	return words
}

func launch(t T, line string) events.Launch {
	t.Helper()
	words := split(t, line)
	return events.Launch{Engine: engine.Guess(words).Name, Argv: words}
}

func apply(t T, server events.Server, stack events.Launch, v events.Variant) (events.Launch, string) {
	t.Helper()
	l, notes, err := recipe.Apply(server, stack, v)
	if err != nil {
		t.Fatal(err)
	}
	return l, strings.Join(notes, "\n")
}

func sameWords(t T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

// script writes an executable shell script.
func script(t *testing.T, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "the server")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

// run gives a line to a real sh, and returns the NUL-ended words that it prints.
func run(t T, line string, environ ...string) []string {
	t.Helper()
	sh := exec.Command("sh", "-c", line)
	sh.Env = append(os.Environ(), environ...)
	out, err := sh.Output()
	if err != nil {
		t.Fatal(line, err)
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}

const quantConfig = `{"exclude_layer": ["*.attn.proj", "*router*"]}`

func TestAVariantEditsOnlyWhatItNames(t *testing.T) {
	const other, llama, vllm, sglang = "srv --port {port} ", "llama-server ", "vllm serve m ", "python -m sglang.launch_server "
	for _, c := range []struct{ name, program, base, remove, add, want, note string }{
		{"quoted JSON", other, "--online_quant_config '" + quantConfig + "' --seed 1", "--seed", "", "--online_quant_config '" + quantConfig + "'", ""},
		{"bare JSON", other, "--online_quant_config " + quantConfig + " --seed 1", "--seed", "", "--online_quant_config '" + quantConfig + "'", ""},
		{"a list", other, "--cuda-graph-bs 8 16 32 --tp 2", "--cuda-graph-bs", "", "--tp 2", ""},
		{"by one value", other, "--cuda-graph-bs 8 16 32 --tp 2", "--cuda-graph-bs 8", "", "--tp 2", "removed more than was named"},
		{"with =", other, "--cuda-graph-bs=8 16 32 --tp 2", "--cuda-graph-bs", "", "--tp 2", ""},
		{"with = by one value", other, "--cuda-graph-bs=8 16 32 --tp 2", "--cuda-graph-bs 8", "", "--tp 2", "removed more than was named"},
		{"denied", other, "", "", "--no-enable-prefix-caching -tp 4 --seed -1", "-tp 4 --seed -1", "stripped"},
		{"denied in a variant", vllm, "-tp 4", "", "--no-enable_prefix_caching", "-tp 4", "stripped"},
		{"JSON goes whole", other, `--tp 2 --system {"text":"Use --force rarely"} --x 1`, "--system", "", "--tp 2 --x 1", ""},
		{"a flag inside JSON", other, `--tp 2 --system {"text":"Use --force rarely"} --x 1`, "--force", "", `--tp 2 --system {"text":"Use --force rarely"} --x 1`, "matched nothing"},
		{"a stray brace", other, "--stop end} --y 1", "--stop", "", "--y 1", ""},
		{"a quoted value", other, `--dtype "half"`, "--dtype half", "", "", ""},
		{"whitespace", other, `--t {"sep":"x   y"} --gone 1 --name 'two words'`, "--gone", "", `--t '{"sep":"x   y"}' --name 'two words'`, ""},
		{"an alias", llama, "-ngl 99", "", "--n-gpu-layers 50", "--n-gpu-layers 50", ""},
		{"underscores", vllm, "--kv-cache-dtype auto", "", "--kv_cache_dtype fp8", "--kv_cache_dtype fp8", ""},
		{"another value stays", other, "--dtype auto", "--dtype=half", "", "--dtype auto", "matched nothing"},
		{"removed by alias", sglang, "--tp 8 --mem-frac 0.9", "--tp-size", "--mem-fraction-static 0.8", "--mem-fraction-static 0.8", ""},
		{"a flag that begins another", sglang, "--enable-dp-attention", "", "--enable-dp-attention-local-control-broadcast", "--enable-dp-attention --enable-dp-attention-local-control-broadcast", ""},
		{"and the other way round", sglang, "--disable-cuda-graph-padding", "", "--disable-cuda-graph", "--disable-cuda-graph-padding --disable-cuda-graph", ""},
		{"removing the shorter", sglang, "--disable-cuda-graph --disable-cuda-graph-padding", "--disable-cuda-graph", "", "--disable-cuda-graph-padding", ""},
		{"one with a value", sglang, "--cuda-graph-max-seq-len 8", "", "--cuda-graph-max-seq-len-prefill 4", "--cuda-graph-max-seq-len 8 --cuda-graph-max-seq-len-prefill 4", ""},
		{"a customary short name", vllm, "--tensor-parallel 2 --gpu-memory 0.8", "", "-tp 4 --gpu-memory-utilization 0.9", "-tp 4 --gpu-memory-utilization 0.9", ""},
		{"removed and set anew", llama, "--lora a", "--lora", "--lora b", "--lora b", ""},
		{"accumulates", llama, "--lora a -ot x=CPU", "", "--lora b -ot x=CPU", "--lora a --lora b -ot x=CPU", ""},
		{"negation", llama, "-kvu --no-mmap", "", "-no-kvu --mmap", "-no-kvu --mmap", ""},
		{"no negation", llama, "--host 127.0.0.1", "", "--no-host", "--host 127.0.0.1 --no-host", ""},
		{"no = for llama.cpp", llama, "-t 1", "", "--threads=2", "--threads 2", ""},
		{"an attached value", vllm, "-O3", "", "--optimization-level 1", "--optimization-level 1", ""},
		{"dotted keys add up", vllm, "-cc.a 1 -cc.b_c 2", "", "--compilation_config.b_c=3", "-cc.a 1 -cc.b_c=3", ""},
		{"JSON replaces dotted", vllm, "-cc.a 1 -q x", "", "--compilation-config {}", "-q x --compilation-config {}", ""},
		{"dotted replaces JSON", vllm, `-cc {"a":1}`, "", "-cc.b 2", "-cc.b 2", "replaces the whole"},
		{"dotted keys go too", vllm, "-sc.a 1 -sc.b 2", "--speculative-config", "", "", ""},
		{"the interpreter's flag", "taskset -c 0 python -m srv --port {port} ", "-m a -c 1", "-m", "-c 2", "-c 2", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := events.Server{Syntax: engine.Syntax(), DenyArgs: []string{"--no-enable-prefix-caching"}}
			v := events.Variant{RemoveArgs: [][]string{split(t, c.remove)}, ExtraArgs: split(t, c.add)}
			got, notes := apply(t, server, launch(t, c.program+c.base), v)
			sameWords(t, got.Argv, split(t, c.program+c.want))
			if !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
				t.Errorf("notes: %q, want %q", notes, c.note)
			}
		})
	}
}

func TestADeniedFlagStaysAsTheUsersLineHasIt(t *testing.T) {
	const line = "vllm serve m --max-model-len 32768 --enforce-eager -cc.mode 3 --seed 1"
	add := func(words string) events.Variant { return events.Variant{ExtraArgs: split(t, words)} }
	for _, c := range []struct {
		name, deny string
		v          events.Variant
		want       string
	}{
		{"another flag", "--max-model-len", add("-tp 2"), line + " -tp 2"},
		{"another value", "--max-model-len", add("--max_model_len=2048 -tp 2"), line + " -tp 2"},
		{"by a prefix", "--enable-eplb", add("--enable-epl"), line},
		{"a value by a prefix of whole words", "--load-format", add("--load dummy"), line},
		{"removed", "--max-model-len", events.Variant{RemoveArgs: [][]string{{"--max-model-len"}}}, line},
		{"negated", "--enforce-eager", add("--no-enforce-eager"), line},
		{"replaced", "--max-model-len", events.Variant{ArgsMode: recipe.Replace, ExtraArgs: []string{"-O3"}}, "vllm serve m --max-model-len 32768 -O3"},
		{"another command", "--max-model-len", events.Variant{Command: split(t, "v2/vllm serve m --max-model-len 9")}, "v2/vllm serve m --max-model-len 32768"},
		{"another engine", "--max-model-len", events.Variant{Command: split(t, "sglang serve m"), Engine: new(engine.SGLang)}, "sglang serve m"},
		{"a key under new JSON", "-cc.mode", add("-cc {}"), line},
		{"a denied value", "--seed 2", add("--seed 2"), line},
		{"the user's own value is denied", "--seed 1", add("-tp 2"), line + " -tp 2"},
		{"a value that is not denied", "--seed 1", add("--seed 3"), strings.Replace(line, "--seed 1", "--seed 3", 1)},
	} {
		server := events.Server{Syntax: engine.Syntax(), Baseline: launch(t, line), DenyArgs: []string{c.deny}}
		if got, _ := apply(t, server, server.Baseline, c.v); strings.Join(got.Argv, " ") != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, strings.Join(got.Argv, " "), c.want)
		}
	}

	// A variant's flags travel in the variable, and the user's own may be there or on the line.
	base := events.Launch{Engine: engine.VLLM, Argv: split(t, "./serve.sh --seed 1"), EnvArgs: split(t, "--max-model-len 32768")}
	server := events.Server{Syntax: engine.Syntax(), Baseline: base, ArgsEnv: new("EXTRA"), DenyArgs: []string{"--seed", "--max-model-len"}}
	got, _ := apply(t, server, base, add("--seed 2 --max-model-len 9 -tp 2"))
	sameWords(t, got.Argv, base.Argv)
	sameWords(t, got.EnvArgs, split(t, "--max-model-len 32768 -tp 2"))
}

func TestNoListedFlagReplacesOneWhoseNameBeginsItsOwn(t *testing.T) {
	for _, e := range engine.All() {
		for _, long := range e.Spelling.Names {
			short := long[:strings.LastIndex(long, "-")]
			if len(short) < 3 || slices.Contains(e.Spelling.Endings, long[len(short):]) || slices.Contains(e.Spelling.Names, short) {
				continue
			}
			base := events.Launch{Engine: e.Name, Argv: []string{e.Spelling.Programs[0], short}}
			got, _ := apply(t, today, base, events.Variant{ExtraArgs: []string{long}})
			sameWords(t, got.Argv, append(base.Argv, long))
		}
	}
}

func TestJSONSurvivesAnUnquotedExpansion(t *testing.T) {
	server := events.Server{Syntax: engine.Syntax(), ArgsEnv: new("EXTRA")}
	base := events.Launch{
		Engine: "vllm", Argv: []string{script(t, `printf '%s\0' $EXTRA`)},
		EnvArgs: split(t, "--online_quant_config "+quantConfig+" --seed 1"),
	}
	l, _ := apply(t, server, base, events.Variant{RemoveArgs: [][]string{{"--seed"}}, ExtraArgs: []string{`--c={"a": 1}`}})
	words, env, err := recipe.Bind(server, l, 81)
	if err != nil {
		t.Fatal(err)
	}
	got := run(t, recipe.Shell(words, env, nil))
	sameWords(t, slices.Delete(slices.Clone(got), 1, 2), []string{"--online_quant_config", `--c={"a":1}`, "--host", "127.0.0.1", "--port", "81"})
	var sent, arrived any
	if json.Unmarshal([]byte(quantConfig), &sent) != nil || json.Unmarshal([]byte(got[1]), &arrived) != nil || !reflect.DeepEqual(sent, arrived) {
		t.Errorf("the JSON arrived as %s", got[1])
	}
}

func TestAValueThatWordSplittingWouldBreakIsRefusedByItsFlag(t *testing.T) {
	for args, flag := range map[string]string{`--t {"sep":"x   y"}`: "--t ", `--a 1 --name 'two words'`: "--name ", `--name='two words'`: "--name ", `--e ''`: "--e "} {
		_, _, err := recipe.Apply(events.Server{Syntax: engine.Syntax(), ArgsEnv: new("EXTRA")}, launch(t, "sh run.sh {port}"), events.Variant{ExtraArgs: split(t, args)})
		if !badinput.Is(err) || !strings.Contains(err.Error(), flag) || strings.Contains(err.Error(), "two") || strings.Contains(err.Error(), "sep") {
			t.Errorf("%s: got %v", args, err)
		}
	}
}

func TestThePrintedRecipeRunsTheMeasuredArgv(t *testing.T) {
	base := events.Launch{Engine: "vllm", Argv: []string{script(t, `printf '%s\0' "$@" "$A" "${GONE-unset}"`), "--api-key", "k-${secret:KEY}x"}}
	l, _ := apply(t, today, base, events.Variant{
		ExtraArgs: split(t, `--speculative-config '{"method": "mtp"}'`), ExtraEnvs: map[string]string{"A": "it's $1 ~"}, UnsetEnvs: []string{"GONE"},
	})
	words, env, err := recipe.Bind(today, l, 81)
	if err != nil {
		t.Fatal(err)
	}
	sameWords(t, run(t, recipe.Shell(words, env, l.Unset), "GONE=1", "KEY=a b"),
		[]string{"--api-key", "k-a bx", "--speculative-config", `{"method": "mtp"}`, "--host", "127.0.0.1", "--port", "81", "it's $1 ~", "unset"})
}

func TestLaunchesThatMeanTheSameShareAFingerprint(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"srv --a 1 --b 2", "srv --b=2 --a 1", true},
		{"srv --a 1 --b 2", "srv --a 2 --b 1", false},
		{"srv --a 1 2", "srv --a '1 2'", false},
		{"srv --a 1 --a 2", "srv --a 2", false},
		{"srv --x --no-x", "srv --no-x --x", false},
		{"srv a", "srv b", false},
		{`vllm -sc {"a": 1, "b": 2} -O3`, `vllm --optimization-level=3 --speculative_config {"b":2,"a":1}`, true},
		{"llama-server -t 1 -t 2 --mmap --no-mmap", "llama-server --no-mmap --threads 2", true},
		{"llama-server -ot a -ot b", "llama-server -ot b -ot a", false},
	} {
		if same := recipe.Fingerprint(today, launch(t, c.a)) == recipe.Fingerprint(today, launch(t, c.b)); same != c.same {
			t.Errorf("%s and %s: same is %t", c.a, c.b, same)
		}
	}
	base := launch(t, "vllm serve m")
	changes := func(v events.Variant) bool {
		l, _ := apply(t, today, base, v)
		return recipe.Fingerprint(today, l) != recipe.Fingerprint(today, base)
	}
	if changes(events.Variant{UnsetEnvs: []string{"VLLM_X"}}) || !changes(events.Variant{UnsetEnvs: []string{"LANG"}}) ||
		!changes(events.Variant{ExtraEnvs: map[string]string{"A": ""}}) {
		t.Error("variables are fingerprinted wrongly")
	}
}

func TestReplaceModeKeepsWhatIsNeededToReachTheServer(t *testing.T) {
	for _, c := range [][3]string{
		{"vllm serve m -tp 8 --port 9 --seed 1", "--x", "vllm serve m --port 9 --x"},
		{"python -m srv --listen :{port} --model m --a 1", "--x", "python -m srv --listen :{port} --model m --x"},
		{"sh run.sh {port} --a 1", "", "sh run.sh {port}"},
		{"llama-server -m a.gguf -t 2", "-fa on", "llama-server -m a.gguf -fa on"},
		{"llama-server -m a.gguf -t 2", "-hf org/b", "llama-server -hf org/b"},
	} {
		got, _ := apply(t, today, launch(t, c[0]), events.Variant{ArgsMode: recipe.Replace, ExtraArgs: split(t, c[1])})
		sameWords(t, got.Argv, split(t, c[2]))
	}
}

func TestAVariantsCommandKeepsTheStack(t *testing.T) {
	for _, c := range []struct{ base, kept, command, want string }{
		{"taskset 3 old/llama-server -m a", "-t 2", "new/llama-server", "taskset 3 new/llama-server -m a -t 2"},
		{"vllm serve m", "-tp 2", "v2/vllm", "v2/vllm serve m -tp 2"},
		{"vllm serve m", "-tp 2", "vllm serve m-fp8", "vllm serve m-fp8 -tp 2"},
		{"python3 -m srv --port 1", "", "venv/python", "venv/python -m srv --port 1"},
		{"sh a.sh --port 1", "--x", "sh b.sh", "sh b.sh --port 1 --x"},
		{"llama-server -m a -t 1 -c 8", "-t 2 -c 16 -fa on", "new/llama-server -m b -t 1 -c 4", "new/llama-server -m b -c 4 -t 2 -fa on"},
		{"llama-server -m a", "-t 2", "vllm serve m", "vllm serve m"},
	} {
		server := events.Server{Syntax: engine.Syntax(), Baseline: launch(t, c.base)}
		stack, _ := apply(t, server, server.Baseline, events.Variant{ExtraArgs: split(t, c.kept)})
		other := launch(t, c.command)
		got, _ := apply(t, server, stack, events.Variant{Command: other.Argv, Engine: &other.Engine})
		sameWords(t, got.Argv, split(t, c.want))
	}
}

func TestBindPutsTheServerOnLoopback(t *testing.T) {
	for _, c := range []struct {
		line, want string
		wanted     int
	}{
		{"llama-server -m a", "llama-server -m a --host 127.0.0.1 --port 81", 0},
		{"vllm serve m --host=0.0.0.0 --port 8000 -q x", "vllm serve m --host=127.0.0.1 --port 81 -q x", 8000},
		{"srv --listen :{port} --port 9", "srv --listen :81 --port 9", 0},
		{"srv --host :: --server-port=9", "srv --host 127.0.0.1 --server-port=81", 9},
	} {
		l := launch(t, c.line)
		words, _, err := recipe.Bind(today, l, 81)
		sameWords(t, words, split(t, c.want))
		sameWords(t, l.Argv, split(t, c.line))
		if got := recipe.WantedPort(today, l); err != nil || got != c.wanted {
			t.Errorf("%s: wanted port %d, %v", c.line, got, err)
		}
	}
	_, env, err := recipe.Bind(today, events.Launch{Engine: "openai", Argv: []string{"srv"}, Env: map[string]string{"ADDR": "h:{port}"}}, 81)
	if err != nil || env["ADDR"] != "h:81" {
		t.Errorf("got %v, %v", env, err)
	}
}

func TestAPreviewLeavesAnUnchosenPortOpen(t *testing.T) {
	for line, want := range map[string]string{
		"llama-server":          "llama-server --host 127.0.0.1 --port {port}",
		"llama-server --port 9": "llama-server --port 9 --host 127.0.0.1",
	} {
		words, _, _ := recipe.Preview(today, launch(t, line))
		sameWords(t, words, split(t, want))
	}
}

func TestSpeculationIsRecognisedInEachEngine(t *testing.T) {
	for line, want := range map[string]bool{
		"vllm serve m -sc.method mtp":                  true,
		"sglang serve --speculative-algorithm EAGLE":   true,
		"llama-server -md small.gguf":                  true,
		"srv --draft-model small":                      true,
		"llama-server --spec-type none --special -t 2": false,
	} {
		if recipe.Speculates(today, launch(t, line)) != want {
			t.Errorf("%s: want %t", line, want)
		}
	}
}

// today reads command lines as a new session does.
var today = events.Server{Syntax: engine.Syntax()}

package engine_test

import (
	"maps"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/engine"
)

func get(t *testing.T, name string) engine.Engine {
	t.Helper()
	e, err := engine.Get(name)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestAnUnknownEngineIsBadInput(t *testing.T) {
	if _, err := engine.Get("no-such-engine"); !badinput.Is(err) {
		t.Errorf("got %v", err)
	}
}

func TestTheEngineAndItsModelAreFoundInTheCommand(t *testing.T) {
	for line, want := range map[string][2]string{
		"taskset -c 0 build/llama-server -m a.gguf -md b.gguf": {"llamacpp", "a.gguf"},
		"llama-server":                       {"llamacpp", "env.gguf"},
		"my-server --dialect vllm -m a.gguf": {"openai", "a.gguf"},
		"sh start.sh vllm":                   {"openai", ""},
	} {
		words := strings.Fields(line)
		e := engine.Guess(words)
		if got := [2]string{e.Name, e.ModelPath(words, map[string]string{"LLAMA_ARG_MODEL": "env.gguf"})}; got != want {
			t.Errorf("%s: got %q", line, got)
		}
	}
}

func TestAPrefixStandsForAFlagOnlyWhereArgparseWouldTakeIt(t *testing.T) {
	for _, c := range []struct{ engine, written, want string }{
		{engine.VLLM, "--max-num-se", "--max-num-seqs"},
		{engine.VLLM, "--max-num", "--max-num"},
		{engine.VLLM, "--model", "--model"},
		{engine.VLLM, "--zzz", "--zzz"},
		{engine.LlamaCPP, "--ubatch", "--ubatch"},
	} {
		if _, flags := get(t, c.engine).Spelling.Flags([]string{c.written}); flags[0].Name != c.want {
			t.Errorf("%s reads %s as %s", c.engine, c.written, flags[0].Name)
		}
	}
}

func TestTheAPIKeyFlagBeatsItsVariable(t *testing.T) {
	e, env := get(t, "llamacpp"), map[string]string{"LLAMA_API_KEY": "${secret:B}"}
	for line, want := range map[string]string{
		"llama-server --api_key ${secret:A}":             "${secret:A}",
		"llama-server --api-key ${secret:A},${secret:C}": "${secret:A}",
		"llama-server": "${secret:B}",
	} {
		if got := e.APIKey(strings.Fields(line), env); got != want {
			t.Errorf("%s: got %q", line, got)
		}
	}
}

func TestAFailureIsNamedByItsFirstExactSign(t *testing.T) {
	for _, c := range []struct {
		engine, output string
		cause          events.Cause
		detail         string
	}{
		{"vllm", "WorkerProc hit an exception\ntorch.OutOfMemoryError: CUDA out of memory\nAddress already in use", events.OutOfMemory, "torch"},
		{"sglang", "Capture cuda graph failed\nout of memory", events.OutOfMemory, "out of memory"},
		{"openai", "listen tcp: bind: address already in use", events.PortTaken, "bind"},
		{"openai", strings.Repeat("é", 5000) + " unknown flag: --x " + strings.Repeat("é", 5000), events.BadArgument, "--x"},
	} {
		got := get(t, c.engine).Diagnose(c.output)
		if got == nil || got.Cause != c.cause || !strings.Contains(got.Detail, c.detail) || len(got.Detail) > 400 {
			t.Errorf("%.80q: got %+v", c.output, got)
		}
	}
	if got := get(t, "llamacpp").Diagnose("warning: failed to allocate pinned memory\nSegmentation fault"); got != nil {
		t.Errorf("a warning was taken for the cause: %+v", got)
	}
}

func TestCountersAreSummedAndGaugesLeftOut(t *testing.T) {
	got := get(t, "vllm").ReadCounters([]byte(`# TYPE vllm:hits_total counter
vllm:hits_total{model="a } b"} 2.0
vllm:hits_total{model="c"} 3e0 1700000000
# TYPE vllm:preemptions counter
vllm:preemptions_total 1
vllm:preemptions_created 1.7e9
# TYPE vllm:waiting gauge
vllm:waiting 9
# TYPE vllm:broken_total counter
vllm:broken_total NaN
# TYPE python_gc_total counter
python_gc_total 4
`))
	if want := map[string]float64{"vllm:hits_total": 5, "vllm:preemptions_total": 1}; !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestOnlyAnEngineThatServesItsListTakesTheFirstModel(t *testing.T) {
	for _, c := range []struct{ engine, line, listed, want string }{
		{"vllm", "vllm serve org/m", "served lora", "served"},
		{"openai", "", "", ""},
		{"mlx", "mlx_lm.server --model org/m", "org/cached org/m", "org/m"},
		{"mlx", "mlx_lm.server --model org/m --adapter a", "org/m", "default_model"},
		{"mlx", "", "org/cached", "default_model"},
		{"ollama", "ollama serve", "a:latest", "a:latest"},
		{"ollama", "ollama serve", "a:latest b:1b", "Ollama has 2 models (a:latest, b:1b)"},
		{"ollama", "ollama serve", "", "Ollama has no model"},
	} {
		got, err := get(t, c.engine).ChooseModel(strings.Fields(c.line), strings.Fields(c.listed))
		if badinput.Is(err) {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestAServerIsRecognisedByItsOwnerOrItsFingerprint(t *testing.T) {
	for said, want := range map[[2]string]string{
		{"sglang", ""}: "sglang", {"library", "fp_ollama"}: "ollama", {"script", ""}: "", {"", ""}: "", {"openai", "fp_44709d"}: "",
	} {
		if e, ok := engine.Recognise(said[0], said[1]); e.Name != want || ok != (want != "") {
			t.Errorf("%q: got %q", said, e.Name)
		}
	}
}

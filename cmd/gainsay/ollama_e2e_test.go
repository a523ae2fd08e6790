//go:build e2e

package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/cli/demo"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/load/openai"
)

// ollamaStore makes a folder of models for Ollama, with the demo's under two names, and returns the variables that point to it.
func ollamaStore(t *testing.T, u *user, ollama string) (variables []string) {
	t.Helper()
	listener := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	address := listener.Addr().String()
	listener.Close()
	// Ollama keeps a key in the home folder.
	variables = []string{"HOME=" + u.dir, "OLLAMA_MODELS=" + u.path("models"), "OLLAMA_NO_CLOUD=1"}
	start := func(args ...string) *process {
		return u.spawn("env", append(append(variables[:3:3], "OLLAMA_HOST="+address, ollama), args...)...)
	}
	server := start("serve")
	defer server.kill()
	u.until("Ollama answers", func() bool { return openai.Target{URL: "http://" + address}.Get(t.Context(), "/", nil) == nil })
	// On a busy machine, several threads spend their time waiting for each other.
	u.write("Modelfile", "FROM "+testenv.Must(demo.Model(t.Context(), os.Stderr)).Q8+"\nPARAMETER num_thread 1\n")
	u.wait(start("create", "smollm2"), 0)
	u.wait(start("cp", "smollm2", "other"), 0)
	return variables
}

func TestRealOllamaCutsALongPromptAndIsCaught(t *testing.T) {
	ollama, u := testenv.Program(t, "ollama"), newUser(t)
	command := testenv.Must(json.Marshal(append(ollamaStore(t, u, ollama), ollama, "serve")))
	prose := "The tenant reports that the boiler rattles at night, and asks whether a plumber could call on Thursday. "
	// Ollama cuts one long message to its context, and drops the earlier messages of a long chat.
	u.write("long.jsonl", fmt.Sprintf("{\"prompt\": %q}\n{\"prompt\": \"你好，世界。\"}\n", strings.Repeat(prose, 12)))
	u.write("chat.jsonl", fmt.Sprintf(`{"messages": [{"role": "user", "content": %[1]q}, {"role": "assistant", "content": %[1]q}, {"role": "user", "content": %[1]q}]}`,
		strings.Repeat(prose, 4)))
	for _, workload := range []string{"input_tokens: 300", "kind: prompts, data: long.jsonl", "kind: prompts, data: chat.jsonl"} {
		u.write("plan.yaml", fmt.Sprintf(`
server: {command: %s, model: smollm2, ready_timeout: 1h}
workload: {%s, max_output_tokens: 8, concurrency: 1, requests: 2, warmup_requests: 0}
grading: {min_gain_pct: 500}
accuracy: off
variants:
  - {name: cuts, extra_envs: {OLLAMA_CONTEXT_LENGTH: 256}}
  - {name: fits, extra_envs: {OLLAMA_CONTEXT_LENGTH: 512}}
`, command, workload))
		s := u.session(0, "run", "plan.yaml")
		t.Log(s.Verdicts[0].Detail)
		u.wantVerdicts(s, "cuts FAILED invalid_measurement", "fits REVERT")
		u.wantText(workload, s.Verdicts[0].Detail, "the server cut")
		u.verified(0)
	}
}

// The two engines have different chat templates for this model, and count its prompts differently.
func TestRealOllamaAndLlamaServerDoTheSameWork(t *testing.T) {
	ollama, u := testenv.Program(t, "ollama"), newUser(t)
	llama, models := realEngineAndModel(t)
	u.write("serve.sh", fmt.Sprintf(`#!/bin/sh
[ -z "$USE_OLLAMA" ] || exec env '%s' OLLAMA_HOST=127.0.0.1:$1 '%s' serve
exec '%s' -m '%s' -a smollm2 -c 2048 -t 1 --port $1 $SPECULATE
`, strings.Join(ollamaStore(t, u, ollama), "' '"), ollama, llama, models.Q8))
	u.write("prompts.jsonl", `{"prompt": "Repeat this line ten times: the quick brown fox jumps over the lazy dog."}
{"system": "Be thorough.", "prompt": "Explain what a key-value cache is, and why serving a language model needs one."}
`)
	for _, workload := range []string{"input_tokens: 64", "kind: prompts, data: prompts.jsonl"} {
		u.write("plan.yaml", fmt.Sprintf(`
server: {engine: openai, command: "./serve.sh {port}", model: smollm2, ready_timeout: 1h}
workload: {%s, output_tokens: natural, max_output_tokens: 12, extra_body: {temperature: 0}, concurrency: 2, requests: 4, warmup_requests: 1}
grading: {max_pairs: 2}
accuracy: off
variants:
  - {name: speculative, extra_envs: {SPECULATE: --spec-type ngram-simple}}
  - {name: ollama, extra_envs: {USE_OLLAMA: 1}}
`, workload))
		s := u.session(0, "run", "plan.yaml")
		t.Log("\n" + u.run(0, "show").stdout.String())
		for _, v := range s.Verdicts {
			if v.Outcome == events.Failed {
				t.Errorf("%s: %s is refused: %s", workload, v.Variant, v.Detail)
			}
		}
	}
}

func TestRealOllamaIsTunedThroughItsVariables(t *testing.T) {
	ollama, u := testenv.Program(t, "ollama"), newUser(t)
	command := testenv.Must(json.Marshal(append(ollamaStore(t, u, ollama), ollama, "serve")))
	plan := func(model string) {
		u.write("plan.yaml", fmt.Sprintf(`
server: {command: %s, model: %s, ready_timeout: 1h}
workload: {input_tokens: 24, max_output_tokens: 4, concurrency: 2, requests: 2, warmup_requests: 1}
grading: {min_gain_pct: 500}
accuracy: off
variants:
  - {name: parallel, extra_envs: {OLLAMA_NUM_PARALLEL: 2}}
  - {name: flag, extra_args: --parallel 2}
`, command, model))
	}
	for model, want := range map[string]string{"null": "Name one in server.model", "missing": "'missing' not found"} {
		plan(model)
		p := u.run(1, "run", "plan.yaml")
		u.wantText("the session", strings.Join(strings.Fields(p.stdout.String()), " "), want)
	}

	plan("smollm2")
	s := u.session(0, "run", "plan.yaml")
	t.Log("\n" + u.run(0, "show").stdout.String())
	testenv.Equal(t, "simulated", s.Simulated, false)
	testenv.Equal(t, "the baseline is valid", s.Baseline.Metrics.Valid, true)
	testenv.Equal(t, "the variable has a measured gain", s.Verdicts[0].GainPct != nil, true)
	testenv.Equal(t, "the flag's reason", s.Verdicts[1].Reason, "bad_argument")
	parallel := 0
	for _, e := range u.events() {
		switch data := e.Data.(type) {
		case *events.TrialStarted:
			if data.Env["OLLAMA_HOST"] != fmt.Sprint("127.0.0.1:", *data.Port) {
				t.Errorf("started with %v on port %d", data.Env, *data.Port)
			}
			if data.Env["OLLAMA_NUM_PARALLEL"] == "2" {
				parallel++
			}
		case *events.TrialReady:
			testenv.Equal(t, "the engine's version is recorded", data.EngineVersion != nil, true)
			testenv.Equal(t, "the model", data.Model.Name, "smollm2")
		}
	}
	// The variable must have reached the runner, which logs its number of sequences.
	u.run(0, "export", "--format", "bundle", "-o", "session.tar")
	testenv.Equal(t, "a launch had OLLAMA_NUM_PARALLEL", parallel > 0, true)
	testenv.Equal(t, "a server's log shows Parallel:2", strings.Contains(u.read("session.tar"), "Parallel:2"), true)
}

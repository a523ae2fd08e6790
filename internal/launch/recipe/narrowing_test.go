package recipe_test

import (
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
)

// variantOf reads a variant from its parts, with " | " between them: flags, NAME=value, remove FLAG, unset NAME, replace or run COMMAND.
func variantOf(t *testing.T, text string) (v events.Variant) {
	t.Helper()
	for part := range strings.SplitSeq(text, " | ") {
		switch verb, rest, _ := strings.Cut(part, " "); {
		case verb == "remove":
			v.RemoveArgs = append(v.RemoveArgs, []string{rest})
		case verb == "unset":
			v.UnsetEnvs = []string{rest}
		case verb == "replace":
			v.ArgsMode = recipe.Replace
		case verb == "run":
			v.Command = split(t, rest)
			v.Engine = new(engine.Guess(v.Command).Name)
		case argv.IsFlag(verb):
			v.ExtraArgs = split(t, part)
		default:
			name, value, _ := strings.Cut(part, "=")
			v.ExtraEnvs = map[string]string{name: value}
		}
	}
	return v
}

func TestAProposalServesWhateverTheLineServes(t *testing.T) {
	const (
		bare   = "vllm serve m"
		vllm   = bare + " --max-model-len 32768 --max-num-seqs 256 --api-key ${secret:K} --served-model-name prod --ssl-certfile c.pem"
		llama  = "llama-server -m m.gguf -c 8192 -np 4"
		script = "./serve.sh --port {port}"
	)
	// entry is what allow_in_proposals needs, and is empty for a proposal that needs nothing.
	for _, c := range []struct{ line, variant, entry string }{
		{vllm, "--max-model-len 2048 --served-model-name other | remove --api-key", "--max-model-len, --api-key, --served-model-name"},
		{vllm, "--max_model_len=32k", "--max-model-len"},
		{vllm, "--max-model-l 2048", "--max-model-len"},
		{vllm, "--max-model-len auto", "--max-model-len"},
		{vllm, "--max-num-seqs 64", "--max-num-seqs"},
		{vllm, "replace | -O3", "--max-num-seqs"},
		{vllm, "remove --ssl-certfile", "--ssl-certfile"},
		{vllm, "run sglang serve m --context-length 4096 --max-running-requests 256", "--context-length"},
		{"VLLM_ALLOW_LONG_MAX_MODEL_LEN=1 " + vllm, "remove --max-model-len", "--max-model-len"},
		{bare, "--max-model-len 131072", "--max-model-len"},
		{bare, "--limit-mm-per-prompt.image 0", "--limit-mm-per-prompt"},
		{bare, "VLLM_HTTP_MAX_REQUEST_BODY_SIZE=1024", "VLLM_HTTP_MAX_REQUEST_BODY_SIZE"},
		{bare + " --enable-lora --tool-call-parser hermes", "remove --enable-lora", "--enable-lora"},
		{bare + " --tool-call-parser hermes", "--tool-call-parser mistral", "--tool-call-parser"},
		{bare + " --enable-auto-tool-choice", "--no-enable-auto-tool-choice", "--enable-auto-tool-choice"},
		{llama + " --jinja", "remove --jinja", "--jinja"},
		{bare + " --enable-lora --tool-call-parser hermes", "--async-scheduling", ""},
		{bare, "--served-model-name other", "--served-model-name"},
		{bare, "--model m-fp8", "--served-model-name"},
		{bare + " --config c.yaml", "replace | -O3", "--config"},
		{"VLLM_API_KEY=${secret:K} " + bare, "unset VLLM_API_KEY", "VLLM_API_KEY"},
		{"VLLM_API_KEY=${secret:K} " + bare, "--api-key EMPTY", "VLLM_API_KEY"},
		{"sglang serve m --mem-frac 0.9", "--mem-fraction-static 0.8", "--mem-fraction-static"},
		{"sglang serve m", "--max-total-tokens 4096", "--max-total-tokens"},
		{llama, "-np 8", "--parallel"},
		{llama, "-np 8 -c 12000", "--ctx-size"},
		{llama + " -kvu", "-no-kvu", "--parallel"},
		{llama, "remove -c", "--ctx-size"},
		{llama, "-n 16", "--predict"},
		{llama + " --embeddings", "-ub 128", "--ubatch-size"},
		{"LLAMA_ARG_CTX_SIZE=8192 llama-server", "-c 512", "--ctx-size"},
		{"ollama serve", "OLLAMA_CONTEXT_LENGTH=2048", "OLLAMA_CONTEXT_LENGTH"},
		{script, "--context-length 2048", "--context-length"},
		{script, "EXTRA_ARGS=--max-model-len 2048", "--max-model-len"},

		{vllm, "--kv-cache-dtype fp8 --max-num-batched-tokens 512", ""},
		{vllm, "--max-model-len 32K --max-num-seqs 512", ""},
		{vllm, "remove --max-model-len", ""},
		{vllm, "replace | --max-num-seqs 256", ""},
		{vllm, "--model m-fp8", ""},
		{vllm, "run sglang serve m --context-length 32768 --max-running-requests 256", ""},
		{bare, "--max-num-seqs 8 --gpu-memory-utilization 0.8 --max-logprobs 50", ""},
		{bare, "--model m-fp8 --served-model-name m", ""},
		{bare, "run sglang serve m", ""},
		{bare + " --max-model-len auto", "-O3", ""},
		{llama, "-np 8 -c 16384 -ub 128 -m other.gguf", ""},
		{llama, "-np 8 -kvu", ""},
		{"llama-server -m m.gguf", "-np 8", ""},
		{"ollama serve", "OLLAMA_NUM_PARALLEL=4", ""},
		{script, "--max-num-seqs 8", ""},
	} {
		p, v := &events.Plan{Server: serverOf(c.line)}, variantOf(t, c.variant)
		err := recipe.CheckServesAll(p, p.Server.Baseline, v)
		if (err != nil) != (c.entry != "") || err != nil && !strings.Contains(errors.FlattenHints(err), "["+c.entry+"]") {
			t.Errorf("%s on %s: %v (%s), want the entry %q", c.variant, c.line, err, errors.FlattenHints(err), c.entry)
		}
		p.AllowInProposals = strings.Split(c.entry, ", ")
		if err := recipe.CheckServesAll(p, p.Server.Baseline, v); err != nil {
			t.Errorf("%s on %s, with %s allowed: %v", c.variant, c.line, c.entry, err)
		}
	}
}

func TestAProposalIsHeldToTheStackAndMayLowerALeverThatThePlanLists(t *testing.T) {
	p := &events.Plan{Server: serverOf("OLLAMA_NUM_PARALLEL=2 ollama serve")}
	stack, _ := apply(t, p.Server, p.Server.Baseline, variantOf(t, "OLLAMA_NUM_PARALLEL=8"))
	for _, listed := range []bool{false, true} {
		p.Search = &events.Search{Levers: []events.Lever{{Name: "OLLAMA_NUM_PARALLEL", Listed: listed}}}
		if err := recipe.CheckServesAll(p, stack, variantOf(t, "OLLAMA_NUM_PARALLEL=4")); (err == nil) != listed {
			t.Errorf("with a lever that is listed: %t, got %v", listed, err)
		}
	}
}

func TestAVariantsCommandInheritsTheKeyAndTheName(t *testing.T) {
	const vllm = "vllm serve m --api-key ${secret:K} --served-model-name prod --max-model-len 9"
	// want is the launch, or the remedy in the refusal.
	for _, c := range []struct{ line, variant, want string }{
		{vllm, "run vllm serve m -q fp8", "vllm serve m -q fp8 --api-key ${secret:K} --served-model-name prod"},
		{vllm, "run sglang serve m", "sglang serve m --api-key ${secret:K} --served-model-name prod"},
		{vllm + " --ssl-certfile c", "run llama-server -m m", "llama-server -m m --api-key ${secret:K} --alias prod --ssl-cert-file c"},
		{vllm + " --ssl-certfile c", "replace | -O3", "vllm serve m --api-key ${secret:K} --served-model-name prod --ssl-certfile c -O3"},
		{vllm, "run llama-server -a own | --api-key ${secret:L}", "llama-server -a own --api-key ${secret:L}"},
		{vllm, "run sglang serve m | remove --api-key", "sglang serve m --served-model-name prod"},
		{"VLLM_API_KEY=${secret:K} vllm serve m", "run sglang serve m", "sglang serve m --api-key ${secret:K}"},
		{"VLLM_API_KEY=${secret:K} vllm serve m", "run vllm serve m -O3", "vllm serve m -O3"},
		{"llama-server -a a,b -a c", "run vllm serve m", "vllm serve m --served-model-name a b c"},
		{"vllm serve m --served-model-name a b", "run llama-server -m m", "llama-server -m m --alias a,b"},
		{"mine --port {port} --api-key ${secret:K}", "run other --port {port}", "other --port {port} --api-key ${secret:K}"},
		{vllm, "run ollama serve | remove --api-key | remove --served-model-name", "ollama serve"},

		{vllm, "run ollama serve", "remove_args: [--api-key]"},
		{vllm, "run mine --port {port}", "remove_args: [--api-key]"},
		{"vllm serve m --served-model-name a b", "run sglang serve m", "remove_args: [--served-model-name]"},
		{"llama-server --api-key-file keys", "run vllm serve m", "remove_args: [--api-key-file]"},
		{"VLLM_API_KEY=${secret:K} vllm serve m", "run mlx_lm.server --model m", "unset_envs: [VLLM_API_KEY]"},
	} {
		server := serverOf(c.line)
		l, notes, err := recipe.Apply(server, server.Baseline, variantOf(t, c.variant))
		if got := strings.Join(l.Argv, " "); got != c.want && !strings.Contains(errors.FlattenHints(err), c.want) {
			t.Errorf("%s on %s:\n got %s (%v)\nwant %s", c.variant, c.line, got, err, c.want)
		}
		if strings.Contains(strings.Join(notes, "\n"), "matched nothing") {
			t.Errorf("%s on %s: %q", c.variant, c.line, notes)
		}
	}
	// Sessions that recorded no syntax launched the command as it was written.
	server := events.Server{Baseline: launch(t, vllm)}
	l, _ := apply(t, server, server.Baseline, variantOf(t, "run sglang serve m"))
	sameWords(t, l.Argv, split(t, "sglang serve m"))
}

package recipe_test

import (
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
)

// proposedTo returns a plan with that launch line, and a variant that adds those words. NAME=value sets a variable.
func proposedTo(line, words string) (*events.Plan, events.Variant) {
	base := events.Launch{Argv: strings.Fields(line), Env: map[string]string{"PYTHONPATH": "/own", "HF_TOKEN": "${secret:HF_TOKEN}"}}
	base.Engine = engine.Guess(base.Argv).Name
	p, v := &events.Plan{Server: events.Server{Baseline: base, Syntax: engine.Syntax()}}, events.Variant{ExtraArgs: strings.Fields(words)}
	if base.Argv[0] == "ssh" {
		p.Server.URL = new("http://node:8000")
	}
	if name, value, _ := strings.Cut(words, "="); !strings.HasPrefix(words, "-") {
		v = events.Variant{ExtraEnvs: map[string]string{name: value}}
	}
	return p, v
}

func TestAProposalMayTuneAndMayNotLoadCode(t *testing.T) {
	const vllm, trusting, sglang = "vllm serve m", "vllm serve m --trust-remote-code", "python -m sglang.launch_server --model-path m"
	// entry is what allow_in_proposals needs, and is empty for a proposal that needs nothing.
	for _, c := range []struct{ line, words, entry string }{
		{vllm, "LD_PRELOAD=x", "LD_PRELOAD"},
		{vllm, "LD_AUDIT=x", "LD_AUDIT"},
		{vllm, "PYTHONPATH=/other", "PYTHONPATH"},
		{vllm, "BASH_ENV=x", "BASH_ENV"},
		{vllm, "VLLM_PLUGINS=x", "VLLM_PLUGINS"},
		{vllm, "TRITON_CACHE_DIR=/x", "TRITON_CACHE_DIR"},
		{vllm, "UNHEARD_OF=/x/libx.so.1", "UNHEARD_OF"},
		{vllm, "A=${secret:CLOUD}", "CLOUD"},
		{vllm, "--trust-remote-code", "--trust-remote-code"},
		{vllm, "--trust_remote", "--trust-remote-code"},
		{"./serve.sh", "--trust-rem", "--trust-remote-code"},
		{"./serve.sh", "EXTRA_ARGS=--seed 1 --worker-cls a", "EXTRA_ARGS"},
		{vllm, "--max-num-seqs 8 --worker-cls=a.B", "--worker-cls"},
		{vllm, "--config more.yaml", "--config"},
		{vllm, "--distributed-executor-backend a.B", "--distributed-executor-backend"},
		{vllm, `-cc {"backend":"a.b"}`, "--compilation-config"},
		{vllm, `--kv-transfer-config {"kv_connector_\u006dodule_path":"a"}`, "--kv-transfer-config"},
		{vllm, "--kv-transfer-config.kv_connector_module_path a", "--kv-transfer-config"},
		{vllm, `--hf-overrides {"text_config":{"auto_map":{}}}`, "--hf-overrides"},
		{vllm, "--served-model-name $(reboot)", "--served-model-name"},
		{trusting, "--tokenizer other/repo", "--tokenizer"},
		{trusting, `--speculative-config {"model":"other/repo"}`, "--speculative-config"},
		{sglang, "--forward-hooks []", "--forward-hooks"},
		{"ssh node vllm serve m", "--seed 1;reboot", "--seed"},

		{vllm, "PYTHONPATH=/own", ""},
		{"./serve.sh", "EXTRA_ARGS=--max-num-seqs 8", ""},
		{vllm, "PYTHONUNBUFFERED=1", ""},
		{vllm, "VLLM_ATTENTION_BACKEND=FLASHINFER", ""},
		{vllm, "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True", ""},
		{vllm, "--hf-token ${secret:HF_TOKEN} --no-trust-remote-code --distributed-executor-backend mp", ""},
		{vllm, `--speculative-config {"model":"other/repo"} -cc {"backend":"inductor"} -O3`, ""},
		{trusting, "--trust-remote-code --max-model-len 4096", ""},
		{"llama-server -m a.gguf", "-m b.gguf -ot ffn_(up|down)=CPU", ""},
	} {
		p, v := proposedTo(c.line, c.words)
		err := recipe.CheckProposal(p, v)
		if (err != nil) != (c.entry != "") || err != nil && !strings.Contains(errors.FlattenHints(err), "["+c.entry+"]") {
			t.Errorf("%s on %s: %v (%s), want the entry %q", c.words, c.line, err, errors.FlattenHints(err), c.entry)
		}
		p.AllowInProposals = []string{c.entry}
		if err := recipe.CheckProposal(p, v); err != nil {
			t.Errorf("%s on %s, with %s allowed: %v", c.words, c.line, c.entry, err)
		}
	}
}

func TestAProposalMayNotChangeTheContainer(t *testing.T) {
	p, _ := proposedTo("vllm serve m", "")
	v := events.Variant{Container: &events.Container{RunArgs: []string{"--privileged"}}}
	if recipe.CheckProposal(p, v) == nil {
		t.Error("it is allowed by default")
	}
	p.AllowInProposals = []string{recipe.AllowContainer}
	if err := recipe.CheckProposal(p, v); err != nil {
		t.Error(err)
	}
}

package plan_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/recipe"
)

func folderWithDocker(t *testing.T, environ ...string) *folder {
	f := newFolder(t, environ...)
	write(t, filepath.Join(strings.TrimPrefix(f.options.Environ[0], "PATH="), "docker"), "#!/bin/sh\n")
	return f
}

func lineOf(t *testing.T, server events.Server, l events.Launch) string {
	t.Helper()
	words, env, err := recipe.Preview(server, l)
	if err != nil {
		t.Fatal(err)
	}
	return recipe.Shell(words, env, l.Unset)
}

func TestVariantsOfAContainerStack(t *testing.T) {
	f := folderWithDocker(t, "HF_TOKEN=a-long-secret", "VLLM_ON_THE_HOST=1")
	p := f.must(t, `server:
  container: {image: vllm/vllm-openai:v1, run_args: -d -e HF_TOKEN --ipc host -p 1:1}
  command: --model m --port 8000
variants:
  - {name: newer, container: {image: vllm/vllm-openai:v2}}
  - {name: shm, container: {run_args: --shm-size 8g -e VLLM_X=1}, extra_args: --x}
  - {name: respelled, container: {run_args: --ipc=host}}
`)
	equal(t, "engine", p.Server.Baseline.Engine, "vllm")
	equal(t, "the flags that only the recipe has", p.Server.Baseline.Container.Managed, []string{"-d", "-p", "1:1"})
	stack := p.Server.Baseline
	for i, v := range p.Variants {
		alone, _, _ := recipe.Apply(p.Server, p.Server.Baseline, v)
		equal(t, v.Name+" is the baseline", recipe.Fingerprint(p.Server, alone) == recipe.Fingerprint(p.Server, p.Server.Baseline), i == 2)
		if i < 2 {
			stack, _, _ = recipe.Apply(p.Server, stack, v)
		}
	}
	equal(t, "both", lineOf(t, p.Server, stack),
		`HF_TOKEN="$HF_TOKEN" docker run --rm --shm-size 8g -p 127.0.0.1:8000:8000 -e HF_TOKEN -e VLLM_X=1 vllm/vllm-openai:v2 --model m --port 8000 --x --host 0.0.0.0`)
}

func TestNothingInsideAContainerIsLookedForOnTheHost(t *testing.T) {
	f := folderWithDocker(t)
	f.add(t, "here.gguf", "")
	p := f.must(t, `server:
  container: {image: mine, run_args: -v .:/models}
  command: /app/llama-server -m /models/here.gguf
variants:
  - {name: baked, extra_args: -m /opt/baked.gguf}
  - {name: absent, extra_args: -m /models/absent.gguf}
  - {name: script, command: 'bash /app/start.sh --port {port}'}
`)
	equal(t, "notes", p.Notes, []string{
		"variant absent: the model file " + filepath.Join(f.dir, "absent.gguf") + " does not exist",
		"variant script, applied to the baseline: command: another engine inherits no tuning flags",
		"variant script: in a container the server must listen on 0.0.0.0, and the command has no --host for Gainsay to set",
	})
	equal(t, "needs its folder", p.NeedsDir, true)
	p = f.must(t, "server: {container: {image: ollama/ollama}}")
	equal(t, "ollama", lineOf(t, p.Server, p.Server.Baseline), "docker run --rm -p '127.0.0.1:{port}:{port}' -e 'OLLAMA_HOST=0.0.0.0:{port}' ollama/ollama serve")
}

func TestTheHintForADockerRunCommandIsAnEquivalentPlan(t *testing.T) {
	f := folderWithDocker(t, "HF_TOKEN=a-long-secret")
	_, err := f.parse(t, `server:
  command: |
    docker run --gpus all -v '/my models:/m' --env "HF_TOKEN=$HF_TOKEN" -e 'A=b: #c' -p 8000:8000 \
      vllm/vllm-openai:v1 --model m --port 8000 -cc '{"a": 1}'`)
	_, section, _ := strings.Cut(errors.FlattenHints(err), "\n")
	switch {
	case !badinput.Is(err):
		t.Fatalf("want bad input, got %v", err)
	case strings.Contains(section, "a-long-secret"):
		t.Fatalf("the hint shows the credential:\n%s", section)
	}
	p := f.must(t, "server:\n"+section)
	equal(t, "the line", lineOf(t, p.Server, p.Server.Baseline), `HF_TOKEN="$HF_TOKEN" docker run --rm --gpus all -v '/my models:/m' `+
		`-p 127.0.0.1:8000:8000 -e 'A=b: #c' -e HF_TOKEN vllm/vllm-openai:v1 --model m --port 8000 -cc '{"a": 1}' --host 0.0.0.0`)

	p = f.must(t, `server: {command: docker run -e B img vllm serve m, url: 'http://127.0.0.1:1', stop_command: docker rm -f c}
variants: [{name: v, extra_envs: {VLLM_A: 1, B: 1}}]`)
	equal(t, "a plan that stops its own", p.Notes, []string{"variant v: VLLM_A will not reach the container unless the command has -e VLLM_A"})
}

func TestMistakesWithContainers(t *testing.T) {
	f := folderWithDocker(t)
	for text, want := range map[string]string{
		"server: {command: \"sh -c 'docker run img s --port {port}'\"}":                    "server.command: this line starts a container",
		minimal + "variants: [{name: v, command: sudo podman run img vllm serve m}]":       "variants[0].command: this line starts a container",
		"server: {command: docker run img, container: {image: img}}":                       "another inside it",
		minimal + "  container: {run_args: --init}":                                        "3: server.container: the image is missing",
		minimal + "  container: {image: x, runtime: lxc}":                                  `runtime: unknown value "lxc"`,
		minimal + "  container: {image: x, runtime: podman}":                               "podman was not found",
		minimal + "  container: {image: x, run_args: --init x}":                            "run_args: run_args has a word",
		minimal + "  container: {image: x, run_args: --env-file absent}":                   "does not exist",
		minimal + "  container: {image: x, run_args: -e HF_TOKEN=a-long-secret}":           "literal credential",
		minimal + "  container: {image: x}\n  url: http://a:1\n  stop_command: sh":         "not at a url",
		"server: {engine: script, command: bench, container: {image: x}}":                  "has no server",
		minimal + "variants: [{name: v, container: {image: x, run_args: --entrypoint y}}]": "would never run",
	} {
		switch _, err := f.parse(t, text); {
		case !badinput.Is(err):
			t.Errorf("want bad input, got %v", err)
		case !strings.Contains(err.Error(), want):
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		case strings.Contains(err.Error(), "a-long-secret"):
			t.Errorf("the error repeats the credential: %v", err)
		}
	}
}

func TestAHyperloomRowWithBothNamesForItsArguments(t *testing.T) {
	p := newFolder(t).must(t, minimal+`variants: [{name: a, extra_args: "", extra_server_args: --x, args_mode: Replace}, {name: b, extra_args: --x, extra_server_args: ""}]`)
	equal(t, "read", []any{p.Variants[0].ExtraArgs, p.Variants[0].ArgsMode, p.Variants[1].ExtraArgs}, []any{[]string{"--x"}, "replace", []string{"--x"}})
}

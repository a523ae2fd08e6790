package manifest_test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/session/manifest"
)

var update = flag.Bool("update", false, "rewrite the expected manifests")

// source is a launch, in a container when there is an image, that was measured on two GPUs of that name.
func source(t *testing.T, line, gpu, image, runArgs string) manifest.Source {
	t.Helper()
	c, err := argv.SplitCommand(line, nil)
	if err != nil {
		t.Fatal(err)
	}
	s := manifest.Source{
		Plan:   &events.Plan{Name: "7B Qwen3_8B!", Dir: "/srv/tuning"},
		Launch: events.Launch{Engine: engine.Guess(c.Words).Name, Argv: c.Words, Env: c.Env},
		Exists: func(path string) bool { return strings.HasPrefix(path, "/data/") },
	}
	if gpu != "" {
		s.GPUs = []events.GPU{{Name: gpu}, {Name: gpu}}
	}
	if image != "" {
		s.Launch.Container = &events.Container{Image: image}
		if s.Launch.Container.RunArgs, err = argv.SplitArgs(runArgs, nil); err != nil {
			t.Fatal(err)
		}
		s.Started = &events.ContainerStarted{Runtime: "docker", Digest: new("sha256:" + strings.Repeat("0f", 32))}
	}
	return s
}

// The files in testdata are also put to the formats' own checkers, by deploy/check.
func TestManifests(t *testing.T) {
	llama := source(t, `./llama-server -m /data/m.gguf -fa on`, "", "", "")
	llama.Image = "registry.example/ggml-org/llama.cpp:server"
	for name, s := range map[string]manifest.Source{
		"host-vllm": source(t, `CUDA_VISIBLE_DEVICES=2,3 HF_TOKEN=${secret:HF_TOKEN} NO=no PATH=/venv/bin numactl -N 0 /venv/bin/vllm serve /data/qwen --host localhost --port 9000 `+
			`--api-key ${secret:KEY} --chat-template /data/t.jinja --seed 007 --stop '$(HOME) ${HOME} $$' -cc {"mode": 3}`, "NVIDIA H100", "", ""),
		"host-llamacpp": llama,
		"container-vllm": source(t, `STORE=redis://u:${secret:PW}@db vllm serve org/m --host 0.0.0.0`, "NVIDIA H100", "vllm/vllm-openai:v1",
			`--gpus '"device=0,1"' --ipc=host --shm-size 16g -v './a $b:/a:ro,z' -v hf_cache:/cache --mount type=bind,src=/x,dst=/x,readonly `+
				`--mount type=tmpfs,dst=/t --ulimit memlock=-1 --user 1000:44 --memory 1.5G --oom-score-adj 5`),
		"container-sglang": source(t, `HIP_VISIBLE_DEVICES=1 python3 -m sglang.launch_server --model-path org/m`, "AMD Instinct MI300X", "lmsysorg/sglang:v1-rocm",
			`--device /dev/kfd --device=/dev/dri --group-add video --cap-add SYS_PTRACE --security-opt seccomp=unconfined --network host --privileged --entrypoint python3`),
	} {
		for format, write := range map[string]func() (string, error){"compose": s.Compose, "kubernetes": s.Kubernetes} {
			got, err := write()
			path := filepath.Join("testdata", name+"."+format+".yaml")
			if err == nil && *update {
				err = os.WriteFile(path, []byte(got), 0o644)
			}
			want, _ := os.ReadFile(path)
			if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
				t.Errorf("%s: %v\n%s", path, err, diff)
			}
		}
	}
}

func TestAnEngineWithoutAUsualImageSaysWhichToName(t *testing.T) {
	_, err := source(t, "llama-server -m /data/m.gguf", "", "", "").Compose()
	if hint := errors.FlattenHints(err); !badinput.Is(err) || !strings.Contains(hint, "--image") || !strings.Contains(hint, "ggml-org/llama.cpp:server") {
		t.Errorf("got %v with the hint %q, want bad input that suggests --image and llama.cpp's image", err, hint)
	}
}

func TestAnyTextReachesTheServerUnchanged(t *testing.T) {
	pieces := []string{"no", "007", "~", "22:22", "1e3", "#", ": ", " ", "'", `"`, `\`, "$", "$(X)", "${X}", "(", "\n", "\t", "{", "é", "\u2028", "${secret:K}"}
	word := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4), func(parts []string) string { return strings.Join(parts, "") })
	// expand does what both formats do with a $. Any that is left is a variable that the user never meant.
	dollar := regexp.MustCompile(`\$\$|\$\{K:\?\}|\$\(GAINSAY_SECRET_K\)|\$`)
	expand := func(values []any) (words []string) {
		for _, value := range values {
			text, _ := value.(string)
			words = append(words, dollar.ReplaceAllStringFunc(text, func(m string) string {
				return map[string]string{"$$": "$", "${K:?}": "${secret:K}", "$(GAINSAY_SECRET_K)": "${secret:K}"}[m]
			}))
		}
		return words
	}
	s := source(t, "s", "", "", "")
	s.Image = "mine"
	rapid.Check(t, func(r *rapid.T) {
		words, value := rapid.SliceOfN(word, 0, 8).Draw(r, "words"), "v"+word.Draw(r, "value")
		s.Launch.Argv, s.Launch.Env = append([]string{"s", "{port}"}, words...), map[string]string{"V": value}
		want := slices.Concat([]string{"8000"}, words, []string{value})
		var compose struct {
			Services map[string]struct {
				Command     []any
				Environment map[string]any
			}
		}
		var deployment struct {
			Spec struct {
				Template struct {
					Spec struct {
						Containers []struct {
							Args []any
							Env  []struct{ Value any }
						}
					}
				}
			}
		}
		read := func(write func() (string, error), into any) {
			text, err := write()
			if err == nil {
				err = yaml.Unmarshal([]byte(text), into)
			}
			if err != nil {
				r.Fatal(err)
			}
		}
		read(s.Compose, &compose)
		read(s.Kubernetes, &deployment)
		service, c := compose.Services["llm-7b-qwen3-8b"], deployment.Spec.Template.Spec.Containers[0]
		for _, got := range [][]any{append(service.Command, service.Environment["V"]), append(c.Args, c.Env[len(c.Env)-1].Value)} {
			if !slices.Equal(expand(got), want) {
				r.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}

func TestALineTakesTheGivenAddressAndOtherwiseItsOwn(t *testing.T) {
	for _, c := range []struct {
		line, image, host string
		port              int
		want              string
	}{
		{line: "vllm serve m --host 0.0.0.0 --port 9", port: 80, want: "vllm serve m --host 0.0.0.0 --port 80"},
		{line: "vllm serve m --port=9", host: "::", want: "vllm serve m --port=9 --host ::"},
		{line: "sglang serve", host: "0.0.0.0", want: "sglang serve --host 0.0.0.0 --port 30000"},
		{line: "llama-server", port: 80, want: "llama-server --host 127.0.0.1 --port 80"},
		{line: "OLLAMA_HOST=10.0.0.1:5 ollama serve", port: 80, want: "OLLAMA_HOST=10.0.0.1:80 ollama serve"},
		{line: "vllm serve m", image: "vllm/vllm-openai", host: "10.0.0.1", want: "docker run --rm -p 10.0.0.1:8000:8000 vllm/vllm-openai@sha256:" + strings.Repeat("0f", 32) + " m --host 0.0.0.0 --port 8000"},
	} {
		s := source(t, c.line, "", c.image, "")
		s.Host, s.Port = c.host, c.port
		words, env, notes, err := s.Line()
		if got := recipe.Shell(words, env, nil); err != nil || got != c.want || len(notes) > 0 {
			t.Errorf("%s\n got %s, %q, %v\nwant %s", c.line, got, notes, err, c.want)
		}
	}
}

func TestAnUnknownServerNeedsAnImageAndGetsANoteAboutItsAddress(t *testing.T) {
	s := source(t, "mine --port {port}", "", "", "")
	if _, err := s.Compose(); !badinput.Is(err) {
		t.Errorf("without an image: got %v, want bad input", err)
	}
	s.Image = "mine:1"
	if text, err := s.Kubernetes(); err != nil || !strings.Contains(text, "see to it that it listens on 0.0.0.0") {
		t.Errorf("got the error %v, want a note about the address in:\n%s", err, text)
	}
}

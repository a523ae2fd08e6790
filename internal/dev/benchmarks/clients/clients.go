//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/diskcache"
	"gainsay/internal/cli/demo"
)

// loadSpec is one closed-loop run, the same for every client.
type loadSpec struct {
	URL, Model                string
	Streams, Requests, Warmup int
	Input, Output             int
	Completions               bool
	Seed                      int
	// Dir is where the client writes.
	Dir string
	// Role picks one of this program's own clients.
	Role string
}

const resultFile = "result.json"

// figures is what a client reported, under the names of vLLM's result file.
type figures struct {
	Completed  int     `json:"completed"`
	Throughput float64 `json:"output_throughput"`
	TTFTP50    float64 `json:"median_ttft_ms"`
	TTFTP99    float64 `json:"p99_ttft_ms"`
	TPOTP50    float64 `json:"median_tpot_ms"`
	Peak       int     `json:"max_concurrent_requests"`
	// Invalid is reported only by Gainsay.
	Invalid []string `json:"invalid_reasons"`
}

type client struct {
	name string
	// python marks the clients that are too slow to run more than once.
	python bool
	argv   func(ctx context.Context, b *bench, t loadSpec) ([]string, error)
	read   func(dir string) (figures, error)
}

var allClients = map[string]client{
	"discard":  {"discarding client", false, childArgv(discardRole), readVLLM},
	"gainsay":  {"gainsay bench", false, gainsayArgv, readVLLM},
	"vllm-rs":  {"vllm-rs 0.35.0", false, pypiClient{"vllm-rs", "vllm", "0.35.0", "lib/*/site-packages/vllm/vllm-rs", vllmArgs}.argv, readVLLM},
	"vllm":     {"vllm bench serve 0.35.0", true, pypiClient{"vllm", "vllm", "0.35.0", "bin/vllm", vllmArgs}.argv, readVLLM},
	"aiperf":   {"AIPerf 0.13.0", true, pypiClient{"aiperf", "aiperf", "0.13.0", "bin/aiperf", aiperfArgs}.argv, readAIPerf},
	"guidellm": {"GuideLLM 0.8.1", true, pypiClient{"guidellm", "guidellm", "0.8.1", "bin/guidellm", guideLLMArgs}.argv, readGuideLLM},
}

// words splits a template at spaces and then fills it in, so that a value may hold spaces. No value may hold a NUL.
func words(template string, values ...any) []string {
	return strings.Split(fmt.Sprintf(strings.Join(strings.Fields(template), "\x00"), values...), "\x00")
}

func gainsayArgv(_ context.Context, b *bench, t loadSpec) ([]string, error) {
	argv := words(`%s bench --url %s --model %s --concurrency %d --requests %d --warmup-requests %d --input-tokens %d --output-tokens %d --seed %d --vllm-json %s`,
		b.gainsay, t.URL, t.Model, t.Streams, t.Requests, t.Warmup, t.Input, t.Output, t.Seed, filepath.Join(t.Dir, resultFile))
	if t.Completions {
		argv = append(argv, "--api", "completions")
	}
	return argv, nil
}

func vllmArgs(t loadSpec, tokenizer string) []string {
	api := "--backend openai-chat --endpoint /v1/chat/completions"
	if t.Completions {
		// vllm-rs checks text prompts at /tokenize, where llama-server expects another field.
		// It also loses requests on kept connections, which llama-server closes after each stream.
		api = "--backend openai --endpoint /v1/completions --prompt-token-ids --header Connection=close"
	}
	return words(`bench serve `+api+` --base-url %s --model %s --tokenizer %s --dataset-name random --ignore-eos
		--max-concurrency %d --num-prompts %d --num-warmups %d --random-input-len %d --random-output-len %d --seed %d
		--ready-check-timeout-sec 0 --disable-tqdm --save-result --result-dir %s --result-filename %s`,
		t.URL, t.Model, tokenizer, t.Streams, t.Requests, t.Warmup, t.Input, t.Output, t.Seed, t.Dir, resultFile)
}

func aiperfArgs(t loadSpec, tokenizer string) []string {
	return words(`profile --url %s --model %s --tokenizer %s --endpoint-type chat --streaming --extra-inputs ignore_eos:true --use-server-token-count
		--concurrency %d --request-count %d --isl %d --osl %d --artifact-dir %s --ui-type none --no-gpu-telemetry --no-server-metrics`,
		t.URL, t.Model, tokenizer, t.Streams, t.Requests, t.Input, t.Output, t.Dir)
}

func guideLLMArgs(t loadSpec, tokenizer string) []string {
	return words(`run --backend kind=openai_http,target=%s,model=%s --tokenizer kind=hf_auto,model=%s --profile kind=concurrent,streams=%d
		--constraint kind=max_requests,count=%d --data kind=synthetic_text,prompt_tokens=%d,output_tokens=%d --output kind=json,path=%s --disable-console`,
		t.URL, t.Model, tokenizer, t.Streams, t.Requests, t.Input, t.Output, filepath.Join(t.Dir, resultFile))
}

// pypiClient is a client from PyPI, in an environment of its own.
type pypiClient struct {
	name, project, version string
	// program is a pattern within the environment. One outside bin is a native binary, so the package's dependencies are not installed.
	program string
	args    func(t loadSpec, tokenizer string) []string
}

func (p pypiClient) argv(ctx context.Context, _ *bench, t loadSpec) ([]string, error) {
	cache, err := diskcache.Dir()
	if err != nil {
		return nil, err
	}
	root := filepath.Join(cache, "load-clients")
	env := filepath.Join(root, p.name+"-"+p.version)
	if err := p.install(ctx, root, env); err != nil {
		return nil, errors.Wrapf(err, "installing %s", p.name)
	}
	found, _ := filepath.Glob(filepath.Join(env, p.program))
	if len(found) == 0 {
		return nil, errors.Newf("%s has no %s", env, p.program)
	}
	// These clients make their prompts with a tokenizer, and the demo's model has one.
	models, err := demo.Model(ctx, os.Stderr)
	return append(found[:1], p.args(t, filepath.Join(filepath.Dir(models.F16), "source"))...), err
}

func (p pypiClient) install(ctx context.Context, root, env string) error {
	marker := env + ".installed"
	return diskcache.Once(ctx, marker, func() error {
		progress("Installing %s %s in %s", p.name, p.version, env)
		// uv shares one copy of PyTorch among the environments.
		tools := filepath.Join(root, "uv")
		uv := filepath.Join(tools, "bin", "uv")
		install := []string{uv, "pip", "install", "--python", env, p.project + "==" + p.version}
		if !strings.HasPrefix(p.program, "bin/") {
			install = append(install, "--no-deps")
		}
		for _, argv := range [][]string{
			{"python3", "-m", "venv", tools}, {filepath.Join(tools, "bin", "pip"), "install", "uv"}, {uv, "venv", "--allow-existing", env}, install,
		} {
			if err := runQuietly(ctx, argv...); err != nil {
				return err
			}
		}
		return os.WriteFile(marker, nil, 0o600)
	})
}

func readJSON(dir, name string, into any) error {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	return errors.Wrap(json.Unmarshal(data, into), strconv.Quote(name))
}

func readVLLM(dir string) (f figures, err error) {
	err = readJSON(dir, resultFile, &f)
	return f, err
}

func readAIPerf(dir string) (figures, error) {
	type block struct{ Avg, P50, P99 float64 }
	var export struct {
		Count      block `json:"request_count"`
		Throughput block `json:"output_token_throughput"`
		TTFT       block `json:"time_to_first_token"`
	}
	err := readJSON(dir, "profile_export_aiperf.json", &export)
	return figures{Completed: int(export.Count.Avg), Throughput: export.Throughput.Avg, TTFTP50: export.TTFT.P50, TTFTP99: export.TTFT.P99}, err
}

func readGuideLLM(dir string) (figures, error) {
	type block struct {
		Successful struct {
			Mean        float64
			Percentiles struct{ P50, P99 float64 }
		}
	}
	var report struct {
		Benchmarks []struct {
			Metrics struct {
				Totals     struct{ Successful int } `json:"request_totals"`
				Throughput block                    `json:"output_tokens_per_second"`
				TTFT       block                    `json:"time_to_first_token_ms"`
			}
		}
	}
	if err := readJSON(dir, resultFile, &report); err != nil || len(report.Benchmarks) == 0 {
		return figures{}, errors.CombineErrors(err, errors.New("the report has no benchmark"))
	}
	m := report.Benchmarks[0].Metrics
	ttft := m.TTFT.Successful.Percentiles
	return figures{Completed: m.Totals.Successful, Throughput: m.Throughput.Successful.Mean, TTFTP50: ttft.P50, TTFTP99: ttft.P99}, nil
}

// Package engines runs real vLLM and real SGLang on a CPU, for end-to-end tests.
//
// Each engine is its makers' wheel, at the versions in its requirements.txt, with a stand-in for the kernels that need a GPU.
// The first use installs it into ~/.cache/gainsay-engines with the script named install. To move to another version, edit the
// engine's pyproject.toml, run the command at the top of its requirements.txt, and record package recorded again.
//
// The API servers, argument checks, schedulers, KV cache managers and metrics are the engines' own. vLLM's stand-in gives
// log-probabilities, sampling and grammars, and ignores penalties, logit biases and every flag about kernels, precision or
// speculation. SGLang runs its own PyTorch path, with a stub for the kernels that this path never calls. With STANDIN_STEP_MS
// set, either engine only sleeps, as [Timing] describes, and makes its log-probabilities up.
package engines

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/dev/testenv"
	"gainsay/internal/launch/argv"
	"gainsay/internal/load/openai"
	"gainsay/internal/machine/proc"
)

// Model is what the engines serve. They download it from Hugging Face.
const Model = "HuggingFaceTB/SmolLM2-135M-Instruct"

// bootLimit ends a test that would hang. A boot takes well under a minute on an idle machine.
const bootLimit = 15 * time.Minute

// Program returns the path of a program, such as python, in the environment of "vllm" or "sglang".
func Program(t testing.TB, engine, name string) string {
	t.Helper()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		testenv.Missing(t, "Linux on x86-64")
	}
	install := exec.CommandContext(t.Context(), filepath.Join(testenv.Root(t), "internal", "dev", "engines", "install"), engine)
	install.Stderr = os.Stderr
	bin, err := install.Output()
	if exit := new(exec.ExitError); errors.As(err, &exit) && exit.ExitCode() == lacksTool {
		testenv.Missing(t, "a tool that installs "+engine)
	}
	testenv.Check(t, errors.Wrapf(err, "installing %s", engine))
	return filepath.Join(strings.TrimSpace(string(bin)), name)
}

// lacksTool is the exit status of the install script on a machine without uv or Python.
const lacksTool = 3

// Line is a launch line without an address.
type Line struct{ Env, Argv []string }

// VLLM is vLLM running the model in plain PyTorch. A flag among args wins over the same one here.
func VLLM(t testing.TB, args ...string) Line {
	t.Helper()
	return Line{
		// A forked engine process does not import everything a second time, which nearly halves a boot.
		Env:  []string{"VLLM_WORKER_MULTIPROC_METHOD=fork", "OMP_NUM_THREADS=1"},
		Argv: append([]string{Program(t, "vllm", "vllm"), "serve", Model, "--max-model-len", "2048", "--enforce-eager"}, args...),
	}
}

// Timing says how long a step of [TimedVLLM] takes: the sum of these parts.
type Timing struct {
	// Step is the part that every step has, as reading the weights is on a GPU.
	Step time.Duration
	// Prefill is for each prompt token in the step, and Decode for each request that it decodes.
	Prefill, Decode time.Duration
	// Context is for each 1,000 tokens of KV cache that the step attends to.
	Context time.Duration
	// KVTokens is the size of the KV cache at a --gpu-memory-utilization of 1. Zero means a million.
	KVTokens int
}

// TimedVLLM is vLLM without a model. Its steps sleep, and its replies are words that never end.
func TimedVLLM(t testing.TB, timing Timing, args ...string) Line {
	t.Helper()
	line := VLLM(t, args...)
	line.Env = append(line.Env,
		milliseconds("STEP", timing.Step), milliseconds("PREFILL", timing.Prefill), milliseconds("DECODE", timing.Decode), milliseconds("CONTEXT", timing.Context))
	if timing.KVTokens > 0 {
		line.Env = append(line.Env, "STANDIN_KV_TOKENS="+strconv.Itoa(timing.KVTokens))
	}
	return line
}

// SGLang is SGLang running the model on its own plain PyTorch path. A flag among args wins over the same one here.
func SGLang(t testing.TB, args ...string) Line {
	t.Helper()
	return Line{
		// The last two only shorten a boot.
		Env: []string{"SGLANG_USE_CPU_ENGINE=1", "OMP_NUM_THREADS=1", "STANDIN_FORK=1", "SGLANG_EXTERNAL_MODEL_PACKAGE=standin.models"},
		Argv: append([]string{
			Program(t, "sglang", "python"), "-m", "sglang.launch_server", "--model-path", Model, "--device", "cpu", "--attention-backend", "torch_native",
			"--dtype", "float32", "--max-total-tokens", "8192", "--context-length", "2048", "--disable-overlap-schedule", "--sleep-on-idle",
		}, args...),
	}
}

// TimedSGLang is SGLang without a model. Each step sleeps for the same time, and its replies never end.
func TimedSGLang(t testing.TB, step time.Duration, args ...string) Line {
	t.Helper()
	line := SGLang(t, args...)
	line.Env = append(line.Env, milliseconds("STEP", step))
	return line
}

func milliseconds(part string, d time.Duration) string {
	return fmt.Sprintf("STANDIN_%s_MS=%g", part, float64(d)/float64(time.Millisecond))
}

// String is the line as a user would type it.
func (l Line) String() string { return strings.Join(l.Env, " ") + " " + argv.Join(l.Argv) }

// Start returns a server that has given a token, and ends it with the test.
func (l Line) Start(t testing.TB) openai.Target {
	t.Helper()
	port := testenv.Must(proc.FreePort())
	return Serve(t, port, l.Env, slices.Concat(l.Argv, []string{"--host", "127.0.0.1", "--port", strconv.Itoa(port)})...)
}

// Serve is [Line.Start] for a command that already names its port.
func Serve(t testing.TB, port int, env []string, command ...string) openai.Target {
	t.Helper()
	var log proc.Capture
	tree, err := proc.Start(proc.Spec{Argv: command, Env: append(os.Environ(), env...), Dir: t.TempDir(), Markers: t.TempDir(), Stdout: &log, Stderr: &log})
	testenv.Check(t, err)
	t.Cleanup(func() {
		openai.CloseIdle()
		testenv.Check(t, tree.Stop(10*time.Second))
		if t.Failed() {
			t.Logf("the server's output:\n%s", log.Bytes())
		}
	})

	target := openai.Target{URL: "http://" + proc.Address(port), Model: Model}
	for deadline := time.After(bootLimit); ; {
		_, err := target.Probe(t.Context(), true)
		if err == nil {
			return target
		}
		select {
		case <-tree.Exited():
			t.Fatalf("the server ended before its first token, with %s", tree.State())
		case <-deadline:
			t.Fatalf("the server gave no token within %s: %v", bootLimit, err)
		case <-time.After(250 * time.Millisecond):
		}
	}
}

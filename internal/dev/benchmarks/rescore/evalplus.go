package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/diskcache"
	"gainsay/internal/base/input"
)

const evalPlusRelease = "evalplus==0.3.1"

// evalPlusEnv is the folder of a virtual environment that holds EvalPlus and its cache.
type evalPlusEnv string

func (p evalPlusEnv) program(name string) string { return filepath.Join(string(p), "bin", name) }

// cache is where EvalPlus keeps its expected outputs.
func (p evalPlusEnv) cache() string { return filepath.Join(string(p), ".cache", "evalplus") }

func installEvalPlus(ctx context.Context, cache string) (evalPlusEnv, error) {
	p := evalPlusEnv(filepath.Join(cache, "peers", "evalplus"))
	marker := string(p) + "-" + evalPlusRelease
	return p, diskcache.Once(ctx, marker, func() error {
		fmt.Fprintf(os.Stderr, "Installing %s into %s\n", evalPlusRelease, p)
		python := cmp.Or(os.Getenv("GAINSAY_PYTHON"), "python3")
		if err := run(exec.CommandContext(ctx, python, "-m", "venv", "--clear", string(p))); err != nil {
			return err
		}
		if err := run(exec.CommandContext(ctx, p.program("python"), "-m", "pip", "install", "--quiet", evalPlusRelease)); err != nil {
			return err
		}
		return os.WriteFile(marker, nil, 0o644)
	})
}

func run(cmd *exec.Cmd) error {
	output, err := cmd.CombinedOutput()
	return errors.Wrapf(err, "%s: %s", cmd, output[max(0, len(output)-2000):])
}

// evaluate runs evalplus.evaluate in a read-only view of the machine, since it has
// no sandbox. It is timed up to its verdicts and then ended, because a watchdog
// thread would keep it alive and idle for up to 20 s more.
func (p evalPlusEnv) evaluate(ctx context.Context, data, samples string, cores int) (verdicts, time.Duration, error) {
	// A new folder each time, or EvalPlus would reuse its last results.
	dir, err := os.MkdirTemp("", "gainsay-rescore-")
	if err != nil {
		return nil, 0, err
	}
	defer os.RemoveAll(dir)
	for name, from := range map[string]string{"data.jsonl": data, "samples.jsonl": samples} {
		content, err := input.ReadFile(from)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), content, 0o600)
		}
		if err != nil {
			return nil, 0, err
		}
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	cmd := exec.CommandContext(ctx, "bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/",
		"--dev", "/dev", "--proc", "/proc", "--bind", dir, dir, "--bind", string(p), string(p), "--chdir", dir,
		p.program("evalplus.evaluate"), "humaneval", "--samples", "samples.jsonl", "--parallel", strconv.Itoa(cores))
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + string(p), "TMPDIR=" + dir, "HUMANEVAL_OVERRIDE_PATH=" + filepath.Join(dir, "data.jsonl")}
	path, started := filepath.Join(dir, "samples_eval_results.json"), time.Now()
	go func() {
		for ; ctx.Err() == nil; time.Sleep(time.Second / 4) {
			if _, err := readVerdicts(path); err == nil {
				end()
			}
		}
	}()
	ended := run(cmd)
	all, err := readVerdicts(path)
	if err != nil {
		return nil, 0, cmp.Or(ended, err)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	return all, info.ModTime().Sub(started), nil
}

func readVerdicts(path string) (verdicts, error) {
	content, err := input.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var results struct {
		Eval map[string][1]struct {
			Base string `json:"base_status"`
			Plus string `json:"plus_status"`
		} `json:"eval"`
	}
	if err := json.Unmarshal(content, &results); err != nil {
		return nil, errors.Wrap(err, "reading EvalPlus's results")
	}
	all := verdicts{}
	for id, samples := range results.Eval {
		base := samples[0].Base == "pass"
		all[id] = passes{base, base && samples[0].Plus == "pass"}
	}
	return all, nil
}

package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/cockroachdb/errors"
)

const startTimeout = time.Minute

// python describes an interpreter, as seen through any shim or virtual environment.
type python struct {
	Executable string   `json:"executable"`
	Version    string   `json:"version"`
	Prefix     string   `json:"prefix"`
	Packages   []string `json:"packages"`
}

const describePython = `
import json, os, site, sys
if sys.version_info < (3, 9): sys.exit("Python %d.%d is too old" % sys.version_info[:2])
real = os.path.realpath
print(json.dumps({"executable": real(getattr(sys, "_base_executable", sys.executable)), "version": sys.version,
    "prefix": real(sys.base_prefix), "packages": [real(p) for p in site.getsitepackages() if os.path.isdir(p)]}))`

func findPython(ctx context.Context) (python, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	name := cmp.Or(os.Getenv("GAINSAY_PYTHON"), "python3")
	cmd := exec.CommandContext(ctx, name, "-I", "-c", describePython)
	cmd.WaitDelay = time.Second
	var p python
	output, err := cmd.Output()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		err = errors.Wrapf(err, "%.300s", exit.Stderr)
	}
	if err == nil {
		err = json.Unmarshal(output, &p)
	}
	return p, errors.WithHint(errors.Wrapf(err, "running %s", name),
		"Install Python 3.9 or later as python3, or set GAINSAY_PYTHON to one.")
}

// files lists what the interpreter needs to see. Whole prefixes are left out,
// because one may be a home folder or hold a project and its store.
func (p python) files() []string {
	return append([]string{
		"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store",
		"/etc/ld.so.cache", "/etc/alternatives",
		filepath.Join(p.Prefix, "lib"), filepath.Join(p.Prefix, "lib64"), p.Executable,
	}, p.Packages...)
}

// environment is all that a job inherits, so no credential reaches it.
func (p python) environment() []string {
	return []string{
		"PYTHONHASHSEED=0", // a verdict must not depend on the order of a set
		"PYTHONUTF8=1",
		"OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1",
		// glibc would return each large buffer to the kernel, and fault it in again for the next input.
		"MALLOC_MMAP_THRESHOLD_=33554432", "MALLOC_TRIM_THRESHOLD_=268435456",
		// Without /proc, the loader cannot find the libraries of a relocated Python by itself.
		"LD_ORIGIN_PATH=" + filepath.Dir(p.Executable),
	}
}

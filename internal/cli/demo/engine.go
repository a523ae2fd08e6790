package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/diskcache"
)

const (
	serverProgram  = "llama-server"
	installTimeout = 30 * time.Minute
	engineHint     = "Put llama-server on PATH (`brew install llama.cpp`, or a release from github.com/ggml-org/llama.cpp), " +
		"or install micromamba (mamba.readthedocs.io) so that Gainsay can fetch it."
)

// Engine returns the llama-server on PATH. Without one, it installs
// conda-forge's newest CPU build, once.
func Engine(ctx context.Context, progress io.Writer) (serverPath string, err error) {
	if path, err := exec.LookPath(serverProgram); err == nil {
		return path, nil
	}
	path, err := InstallEngine(ctx, "", progress)
	return path, errors.Wrap(err, "llama-server is not on PATH")
}

// InstalledEngine returns the llama-server that [Engine] has installed earlier, or "". It creates nothing, not even the cache folder.
func InstalledEngine() string {
	cache, err := diskcache.Path()
	if p := prefixIn(cache, ""); err == nil && p.ready() {
		return p.server()
	}
	return ""
}

// condaPrefix is the folder that one build is installed in.
type condaPrefix string

func prefixIn(cache, build string) condaPrefix {
	return condaPrefix(filepath.Join(cache, "engines", strings.TrimSuffix("llama.cpp-"+build, "-")))
}

func (p condaPrefix) server() string { return filepath.Join(string(p), "bin", serverProgram) }
func (p condaPrefix) marker() string { return filepath.Join(string(p), ".installed") }
func (p condaPrefix) ready() bool    { return exists(p.marker()) && exists(p.server()) }

// InstallEngine returns the llama-server of a llama.cpp build, such as "8646", or of the newest for "", and installs
// it from conda-forge if need be. A conda prefix cannot be moved into place, so a marker file records that the install finished.
func InstallEngine(ctx context.Context, build string, progress io.Writer) (string, error) {
	cache, err := diskcache.Dir()
	if err != nil {
		return "", err
	}
	name, p := strings.TrimSpace("llama.cpp "+build), prefixIn(cache, build)
	prefix, path := string(p), p.server()
	if p.ready() {
		return path, nil
	}
	installer, err := findInstaller()
	if err != nil {
		return "", errors.Wrapf(err, "cannot install %s", name)
	}
	unlock, err := diskcache.Lock(ctx, prefix)
	if err != nil {
		return "", err
	}
	defer unlock()
	if p.ready() {
		return path, nil
	}
	if err := os.RemoveAll(prefix); err != nil {
		return "", errors.Wrap(err, "clearing an unfinished install")
	}

	fmt.Fprintf(progress, "Installing %s from conda-forge into %s (about 1 GB, once)\n", name, prefix)
	ctx, cancel := context.WithTimeout(ctx, installTimeout)
	defer cancel()
	create := exec.CommandContext(ctx, installer, "create", "--yes", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", packageSpec(build))
	// The installers' own retries take minutes to admit that there is no network.
	create.Env = append([]string{
		"MAMBA_REMOTE_MAX_RETRIES=1", "MAMBA_REMOTE_CONNECT_TIMEOUT_SECS=8",
		"CONDA_REMOTE_MAX_RETRIES=1", "CONDA_REMOTE_CONNECT_TIMEOUT_SECS=8",
	}, os.Environ()...)
	if err = run(ctx, create); err == nil {
		err = run(ctx, exec.CommandContext(ctx, path, "--version"))
	}
	if err != nil {
		_ = os.RemoveAll(prefix)
		return "", errors.WithHintf(errors.Wrapf(err, "installing %s", name),
			"Check the network, and that `%s search -c conda-forge llama.cpp` lists the build. "+
				"Or put a llama-server of your own on PATH.", filepath.Base(installer))
	}
	return path, errors.Wrap(os.WriteFile(p.marker(), nil, 0o644), "marking the install as finished")
}

func packageSpec(build string) string {
	spec := "llama.cpp=" + cmp.Or(build, "*")
	if runtime.GOOS == "linux" {
		spec += "=cpu*" // on Linux the solver would otherwise prefer a CUDA or Vulkan build
	}
	return spec
}

func findInstaller() (string, error) {
	// An activated mamba or conda is a shell function that is not on PATH, and a variable names its program.
	for _, name := range []string{"micromamba", "mamba", os.Getenv("MAMBA_EXE"), "conda", os.Getenv("CONDA_EXE")} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.WithHint(errors.New("micromamba, mamba and conda are all missing"), engineHint)
}

// run runs a command, and puts the last lines of its output in the error if it fails.
func run(ctx context.Context, cmd *exec.Cmd) error {
	const lines = 8
	cmd.WaitDelay = 2 * time.Second
	output, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	all := strings.Split(strings.TrimSpace(string(output)), "\n")
	return errors.Newf("%s: %v\n  %s", filepath.Base(cmd.Path), err, strings.Join(all[max(0, len(all)-lines):], "\n  "))
}

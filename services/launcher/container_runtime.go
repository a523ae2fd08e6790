package launcher

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/container"
)

// callTimeout bounds every call of the runtime except a pull.
const callTimeout = time.Minute

// runtime is the client program of Docker or Podman.
type runtime struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// findRuntime looks on the launcher's own PATH, which no plan can change.
func findRuntime(c events.Container) (runtime, error) {
	names := container.RuntimesOf(c)
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil && slices.Contains(container.Runtimes, name) {
			// Podman can be installed under Docker's name, and needs other flags for GPUs.
			if name == container.Docker && isPodman(path) {
				name = container.Podman
			}
			return runtime{name, path}, nil
		}
	}
	return runtime{}, badinput.Errorf("Install it or add its folder to PATH, then run `gainsay resume`.",
		"the plan runs a container, and %s was not found on PATH", strings.Join(names, " or "))
}

// isPodman recognises a symlink to Podman, and the short wrapper script that calls it.
func isPodman(path string) bool {
	if target, err := filepath.EvalSymlinks(path); err == nil && filepath.Base(target) == container.Podman {
		return true
	}
	const shortScript = 1024
	if info, err := os.Stat(path); err != nil || info.Size() > shortScript {
		return false
	}
	script, _ := os.ReadFile(path)
	return bytes.Contains(script, []byte("/podman "))
}

// call runs the client and returns its output. An error ends with the last lines of its stderr.
func (r runtime) call(ctx context.Context, limit time.Duration, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, r.Path, args...)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	// In its own process group, the client survives the Ctrl-C that it may be cleaning up after.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := cmd.Output()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return out, nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, errors.Newf("`%s %s` did not end within %s", r.Name, args[0], limit)
	}
	return nil, errors.Newf("%s", printable(withLastLines("`"+r.Name+" "+args[0]+"` failed", stderr.String(), err.Error())))
}

// list returns the containers, running or not, that carry a token.
func (r runtime) list(ctx context.Context, token string) ([]string, error) {
	out, err := r.call(ctx, callTimeout, "ps", "--all", "--quiet", "--no-trunc", "--filter", "label="+container.Label+"="+token)
	return strings.Fields(string(out)), err
}

// ping fails when there is no daemon, or none that this user may use.
func (r runtime) ping(ctx context.Context) error {
	if _, err := r.list(ctx, "none"); err != nil {
		return badinput.Mark(errors.Wrapf(err, "%s cannot be used", r.Name),
			"Start its daemon, and see that `"+r.Name+" ps` works without sudo. Then run `gainsay resume`.")
	}
	return nil
}

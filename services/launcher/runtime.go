package launcher

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/badinput"
	"gainsay/internal/container"
	"gainsay/internal/input"
)

// callLimit bounds a call of the runtime, pulls aside.
const callLimit = time.Minute

// runtime is the client program of Docker or Podman.
type runtime struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// findRuntime looks on the launcher's own PATH, which no plan can change.
func findRuntime(c events.Container) (runtime, error) {
	names := container.Runtimes
	if c.Runtime != nil {
		names = []string{*c.Runtime}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil && slices.Contains(container.Runtimes, name) {
			// Podman installs itself under Docker's name too, and takes GPUs differently.
			if name == container.Docker && isPodman(path) {
				name = container.Podman
			}
			return runtime{name, path}, nil
		}
	}
	return runtime{}, badinput.Errorf("Install it or add its folder to PATH, then run `gainsay resume`.",
		"the plan runs a container, and %s was not found on PATH", strings.Join(names, " or "))
}

// isPodman knows a link to Podman, and the short script that calls it.
func isPodman(path string) bool {
	if target, err := filepath.EvalSymlinks(path); err == nil && filepath.Base(target) == container.Podman {
		return true
	}
	if info, err := os.Stat(path); err != nil || info.Size() > 1024 {
		return false
	}
	script, _ := os.ReadFile(path)
	return bytes.Contains(script, []byte("/podman "))
}

// call returns what the client printed. Its error ends with the client's last words.
func (r runtime) call(ctx context.Context, limit time.Duration, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, r.Path, args...)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	// A Ctrl-C at the terminal must not end the removal that it calls for.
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
	out, err := r.call(ctx, callLimit, "ps", "--all", "--quiet", "--no-trunc", "--filter", "label="+container.Label+"="+token)
	return strings.Fields(string(out)), err
}

// reach fails when there is no daemon, or none that this user may use.
func (r runtime) reach(ctx context.Context) error {
	if _, err := r.list(ctx, "none"); err != nil {
		return badinput.Mark(errors.Wrapf(err, "%s cannot be used", r.Name),
			"Start its daemon, and see that `"+r.Name+" ps` works without sudo. Then run `gainsay resume`.")
	}
	return nil
}

// berth is a container that may exist. Its file is on disk from before the container is made until it is gone.
type berth struct {
	Runtime runtime `json:"runtime"`
	Token   string  `json:"token"`
	// File is where it was written, which tells a copy of the folder from the folder.
	File string `json:"file"`
}

func (s *slot) containers() string { return filepath.Join(s.dir, "containers") }

func (s *slot) newBerth(r runtime) (berth, error) {
	l := berth{Runtime: r, Token: strings.ToLower(rand.Text())}
	l.File = filepath.Join(s.containers(), l.Token+".json")
	err := os.MkdirAll(s.containers(), 0o700)
	if err == nil {
		err = input.WriteAtomic(l.File, func(w io.Writer) error { return json.NewEncoder(w).Encode(l) })
	}
	return l, errors.Wrap(err, "noting the container")
}

// remove ends the container and deletes it with its anonymous volumes. It goes on when the attempt has been stopped.
func (l berth) remove(grace time.Duration) (found int, err error) {
	ctx := context.Background()
	ids, err := l.Runtime.list(ctx, l.Token)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	// If it will not stop, the removal kills it or says why not.
	_, _ = l.Runtime.call(ctx, callLimit, append([]string{"stop", "-t", strconv.Itoa(int(grace.Seconds()))}, ids...)...)
	_, err = l.Runtime.call(ctx, callLimit, append([]string{"rm", "--force", "--volumes"}, ids...)...)
	return len(ids), err
}

// oomKilled reports whether the kernel has ended a process of the container for want of memory.
func (l berth) oomKilled() bool {
	out, _ := l.Runtime.call(context.Background(), callLimit, "container", "inspect", "--format", "{{.State.OOMKilled}}", "gainsay-"+l.Token)
	return strings.TrimSpace(string(out)) == "true"
}

// clearContainers removes those that the slot has started and not seen go, and counts them.
func (s *slot) clearContainers() (found int, err error) {
	entries, _ := os.ReadDir(s.containers()) // Most slots have never had one.
	for _, entry := range entries {
		var l berth
		file := filepath.Join(s.containers(), entry.Name())
		if text, err := os.ReadFile(file); err == nil && json.Unmarshal(text, &l) == nil && !isCopy(file, l.File) {
			n, err := l.remove(abortGrace)
			if found += n; err != nil {
				return found, errors.Wrap(err, "removing a trial's container")
			}
		}
		_ = os.Remove(file) // If it stays, it costs another look.
	}
	return found, nil
}

func isCopy(file, original string) bool {
	here, err := os.Stat(file)
	there, missing := os.Stat(original)
	return err == nil && missing == nil && !os.SameFile(here, there)
}

package launcher

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/environ"
	"gainsay/internal/base/secret"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/gpuenv"
	"gainsay/internal/machine/host"
	"gainsay/internal/machine/proc"
	"gainsay/internal/machine/turn"
)

// How long a program has to exit after SIGTERM. It is shorter once the attempt has
// been stopped, as a busy server would spend it on requests that nobody wants.
const (
	stopGrace  = 5 * time.Second
	abortGrace = time.Second
)

// command is something to run, with secrets still as ${secret:NAME}.
type command struct {
	argv  []string
	env   map[string]string
	unset []string
	// runtime is the path of Docker or Podman, for a `run` line whose container the policy has already allowed.
	runtime string
}

func (c command) texts() []string { return slices.AppendSeq(slices.Clone(c.argv), maps.Values(c.env)) }

// output holds what programs have printed. Secrets are masked when it is read, and only in what was kept, so that
// a server that logs a great deal is not slowed while it is measured.
type output struct {
	stdout, stderr proc.Capture
	secrets        secrets
}

// text returns both streams, with the one likelier to explain a failure first.
func (o *output) text() []string {
	return []string{o.stderr.Masked(o.secrets.scrub, secret.Longest), o.stdout.Masked(o.secrets.scrub, secret.Longest)}
}

// since returns what has been written after an earlier call of text.
func (o *output) since(earlier []string) []string {
	streams := o.text()
	for i, old := range earlier {
		same := 0
		for same < min(len(old), len(streams[i])) && old[same] == streams[i][same] {
			same++
		}
		streams[i] = streams[i][same:]
	}
	return streams
}

// runner starts a plan's commands in one slot, under the launcher's policy.
type runner struct {
	policy *policy
	slot   *slot
	// dir is where commands run.
	dir     string
	secrets secrets
	// gpus are those that commands are pinned to, if any.
	gpus []host.Device
	// aborted is closed when the attempt has been stopped.
	aborted <-chan struct{}
}

// start starts a command, which the caller must stop. Every command of a plan goes
// through here, so the policy is checked again, on the final arguments.
// parsers also get its standard output, unmasked.
func (r runner) start(c command, out *output, parsers ...io.Writer) (*program, error) {
	var err error
	path := c.runtime
	if path == "" {
		if path, err = r.policy.resolve(c, r.dir); err != nil {
			return nil, badArgument(err)
		}
	}
	p := &program{aborted: r.aborted}
	out.secrets = r.secrets
	spec := proc.Spec{Env: r.environment(c), Dir: r.dir, Markers: r.slot.markers(), Stdout: io.MultiWriter(append([]io.Writer{&out.stdout}, parsers...)...), Stderr: &out.stderr}
	for _, word := range slices.Concat([]string{path}, c.argv[1:]) {
		spec.Argv = append(spec.Argv, fill(word))
	}
	if len(r.gpus) > 0 {
		spec.Env = append(environ.Without(spec.Env, gpuenv.ChoosesOrRenumbers), host.Pin(r.gpus)...)
	}
	p.Tree, err = proc.Start(spec)
	if errors.IsAny(err, exec.ErrNotFound, syscall.ENOEXEC, syscall.E2BIG, syscall.EINVAL) {
		return nil, badArgument(err)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Wrap(err, "the program, or the interpreter on its first line, is missing")
	}
	return p, err
}

// environment returns the launcher's own environment with the command's variables added. It leaves
// out what the policy withholds, and engine variables, which would change speed without the plan saying so.
func (r runner) environment(c command) []string {
	inherited := environ.Without(os.Environ(), func(name string) bool {
		return engine.IsEngineVariable(name) || r.policy.withholds(name) || slices.Contains(c.unset, name)
	})
	// A gainsay that the command starts is part of this turn, and would wait for ever in the machine's queue.
	ownQueue := turn.Variable + "=" + filepath.Join(r.slot.scratch(), "locks")
	return slices.Concat(inherited, []string{"PWD=" + r.dir, ownQueue}, environ.Pairs(fillEach(c.env)))
}

// program is a running command.
type program struct {
	*proc.Tree
	aborted <-chan struct{}
	// needsToStop is the engine's own grace period, if it has one.
	needsToStop time.Duration
}

func (p *program) grace() time.Duration {
	select {
	case <-p.aborted:
		return abortGrace
	default:
		return max(stopGrace, p.needsToStop)
	}
}

// stop ends the whole process tree. All of its output has been written when stop returns.
func (p *program) stop() error {
	return errors.Wrap(p.Stop(p.grace()), "stopping the trial's processes")
}

// wait gives the program until the timeout to exit, and then stops its tree. The state is nil if it had not exited.
func (p *program) wait(ctx context.Context, timeout time.Duration) (*os.ProcessState, error) {
	select {
	case <-ctx.Done():
	case <-p.Exited():
	case <-time.After(timeout):
	}
	state := p.State()
	return state, errors.CombineErrors(p.stop(), ctx.Err())
}

package launcher

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/environ"
	"gainsay/internal/base/secret"
	"gainsay/internal/launch/engine"
	"gainsay/internal/machine/host"
	"gainsay/internal/machine/proc"
)

// How long a program has to act on SIGTERM. A busy server would first finish
// its requests, which nobody wants once the attempt has been stopped.
const (
	stopGrace  = 5 * time.Second
	abortGrace = time.Second
)

// command is something to run, with secrets still as ${secret:NAME}.
type command struct {
	argv  []string
	env   map[string]string
	unset []string
	// client is the container runtime that argv is for, once the policy has admitted what it will run.
	client string
	// started tells of that container.
	started *events.ContainerStarted
}

func (c command) texts() []string { return slices.AppendSeq(slices.Clone(c.argv), maps.Values(c.env)) }

// output holds what programs have written, less the secrets.
type output struct{ stdout, stderr proc.Capture }

// text returns both streams, with the one likelier to explain a failure first.
func (o *output) text() []string {
	return []string{string(o.stderr.Bytes()), string(o.stdout.Bytes())}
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

// program is a running command.
type program struct {
	*proc.Tree
	scrubbers []io.WriteCloser
	// aborted is closed when the attempt has been stopped.
	aborted <-chan struct{}
}

// spawn starts a command on the trial's devices. The caller must stop it.
func (t *trial) spawn(c command, stdout, stderr io.Writer) (*program, error) {
	return t.start(c, t.devices, t.lifetime.Done(), stdout, stderr)
}

// start is the only way in which a program runs, so the policy is checked here
// again, on the words as they have finally come out.
func (a *attempt) start(c command, devices []host.Device, aborted <-chan struct{}, stdout, stderr io.Writer) (*program, error) {
	var err error
	path := c.client
	if path == "" {
		if path, err = a.policy.admit(c, a.dir); err != nil {
			return nil, failf(events.BadArgument, "%v", err)
		}
	}
	p := &program{
		scrubbers: []io.WriteCloser{secret.NewScrubber(stdout, a.secrets), secret.NewScrubber(stderr, a.secrets)},
		aborted:   aborted,
	}
	spec := proc.Spec{Env: a.environment(c.env, c.unset), Dir: a.dir, Markers: a.slot.markers(), Stdout: p.scrubbers[0], Stderr: p.scrubbers[1]}
	for _, word := range slices.Concat([]string{path}, c.argv[1:]) {
		spec.Argv = append(spec.Argv, fill(word))
	}
	if len(devices) > 0 {
		spec.Env = append(environ.Without(spec.Env, host.IsDeviceVariable), host.Pin(devices)...)
	}
	p.Tree, err = proc.Start(spec)
	if errors.IsAny(err, exec.ErrNotFound, syscall.ENOEXEC, syscall.E2BIG, syscall.EINVAL) {
		return nil, failf(events.BadArgument, "%v", err)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Wrap(err, "the program, or the interpreter on its first line, is missing")
	}
	return p, err
}

func (p *program) grace() time.Duration {
	select {
	case <-p.aborted:
		return abortGrace
	default:
		return stopGrace
	}
}

// stop ends the whole tree. All of its output has been written when it returns.
func (p *program) stop() error {
	err := p.Stop(p.grace())
	for _, s := range p.scrubbers {
		_ = s.Close() // It writes to memory.
	}
	return errors.Wrap(err, "stopping the trial's processes")
}

// environment is the launcher's own, without the variables that could change an
// engine's speed behind the plan's back, and with env added.
func (a *attempt) environment(env map[string]string, unset []string) []string {
	inherited := environ.Without(os.Environ(), func(name string) bool {
		return engine.IsEngineVariable(name) || a.policy.withholds(name) || slices.Contains(unset, name)
	})
	return slices.Concat(inherited, []string{"PWD=" + a.dir}, environ.Pairs(fillEach(env)))
}

package launcher

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/launch/container"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/machine/host"
)

// The statuses with which a runtime's client reports on itself, on the program inside, and on SIGKILL.
const (
	runtimeFailed   = 125
	notExecutable   = 126
	noSuchProgram   = 127
	containerKilled = 128 + 9
)

// box is the container of a trial's server.
type box struct {
	berth
	started *events.ContainerStarted
}

// findBox settles the runtime and the build, which may take a pull. It is nil for a launch on the host.
func (t *trial) findBox(ctx context.Context) (*box, error) {
	if t.Launch.Container == nil {
		return nil, nil
	}
	if err := container.Check(*t.Launch.Container); err != nil {
		return nil, failf(events.BadArgument, "%v", err)
	}
	r, err := findRuntime(*t.Launch.Container)
	if err != nil {
		return nil, err
	}
	// One that could not be removed earlier must not run beside this one.
	if _, err := t.slot.clearContainers(); err != nil {
		return nil, err
	}
	started, err := t.chooseBuild(ctx, r)
	return &box{berth{Runtime: r}, started}, err
}

// beginIn records the trial's start, and returns the command that runs its container.
func (t *trial) beginIn(ctx context.Context, b *box, inside command, port int) (c command, err error) {
	if err := t.policy.admitContainer(*t.Launch.Container, inside); err != nil {
		return c, failf(events.BadArgument, "%v", err)
	}
	if b.berth, err = t.slot.newBerth(b.Runtime); err != nil {
		return c, err
	}
	p := t.placement()
	p.Runtime, p.Image, p.Token, b.started.Vendor = b.Runtime.Name, b.started.ImageID, b.Token, optional(p.Vendor)
	pinned := t.Launch
	pinned.Container = recipe.MergeContainer(pinned.Container, &events.Container{Runtime: &p.Runtime})
	if p.Only {
		pinned.Env = maps.Clone(pinned.Env)
		maps.DeleteFunc(pinned.Env, func(name, _ string) bool { return host.IsDeviceVariable(name) })
		pinned.Unset = slices.DeleteFunc(slices.Clone(pinned.Unset), host.IsDeviceVariable)
	}
	c = command{unset: t.Launch.Unset, client: b.Runtime.Path}
	var portable command
	if c.argv, c.env, err = recipe.Place(t.plan.Server, pinned, port, p); err == nil {
		portable.argv, portable.env, err = recipe.Place(t.plan.Server, t.Launch, port, recipe.Portable(b.started))
	}
	if err != nil {
		return c, failf(events.BadArgument, "%v", err)
	}
	b.started.Argv, portable.started = c.argv, b.started
	if err := t.begin(portable, &port); err != nil {
		return c, err
	}
	return c, t.confirmBuild(ctx, b.started)
}

// placement gives the container the trial's devices. One that is not pinned gets
// those that the launcher may use, which the runtime would not know from its variables.
func (t *trial) placement() (p container.Placement) {
	devices := t.watched()
	if len(devices) > 0 {
		p.Vendor = devices[0].Vendor
	}
	if p.Only = len(t.devices) > 0 || len(devices) < len(t.host.GPUs); p.Only {
		for _, d := range devices {
			p.Devices = append(p.Devices, container.Device{ID: d.ID, Ordinal: d.Ordinal})
		}
	}
	return p
}

// Intruder cannot tell for a container, whose port the runtime holds.
func (s *server) Intruder(port int) bool { return s.box == nil && s.program.Intruder(port) }

// hollow reports whether the runtime still accepts connections for a server that has gone.
func (s *server) hollow(ctx context.Context) bool {
	if s.box == nil {
		return false
	}
	began := time.Now()
	return s.silent(ctx) && time.Since(began) < lookLimit && ctx.Err() == nil
}

// finishIn is finish for a server in a container, which does not end with its client.
func (s *server) finishIn(b *box, err error) error {
	state, gone := s.State(), errors.Is(err, errGone)
	oom := gone && b.oomKilled()
	// Podman's helpers descend from the client, so the container goes before the client's tree does.
	_, _ = b.remove(s.grace())
	err = s.finish(err, state)
	// This second look finds one that the client was still making, and is the one that must succeed.
	if _, left := s.slot.clearContainers(); left != nil {
		return left
	}
	if !gone {
		return err
	}
	if oom {
		return failf(events.OutOfMemory, "%s", withLastLines("the kernel ended the server for want of memory (OOMKilled)", s.output.text()...))
	}
	return s.explainExit(state, err)
}

var (
	// badRun is how a client or daemon refuses its arguments.
	badRun = []string{
		"docker: --", "unknown flag", "unknown shorthand flag", "flag needs an argument", "invalid argument", "invalid value", "invalid mount", "invalid volume",
		"invalid spec", "invalid mode", "invalid size", "conflicting options", "includes invalid characters", "minimum memory limit",
		"range of cpus", "unknown capability", "unknown or invalid runtime", "source path does not exist", "statfs ", "executable file", "no command",
	}
	portHeld = []string{"port is already allocated", "address already in use"}
	// noDaemon is how Docker's client says that it found none, with a status that could be the server's.
	noDaemon = []string{"connect to the docker api", "connect to the docker daemon"}
)

// explainExit tells the runtime's own failures from the server's, which err explains.
func (s *server) explainExit(state *os.ProcessState, err error) error {
	if state == nil {
		return err
	}
	streams := s.output.text()
	said := withoutUsage(streams[0])
	switch code, name := state.ExitCode(), s.box.Runtime.Name; {
	case code == containerKilled && failureOf(context.Background(), err).Cause == events.Crashed:
		return failf(events.Crashed, "%s", withLastLines("the container was killed with SIGKILL (status 137), and not for want of memory as far as "+name+" knows", streams...))
	case code == runtimeFailed && s.bootOutput != nil, says(said, noDaemon):
		return failf(events.HostError, "%s", withLastLines(name+" lost the container", said))
	case s.bootOutput != nil || code < runtimeFailed || code > noSuchProgram:
		return err
	case says(said, portHeld):
		return failf(events.PortTaken, "%s", withLastLines(name+" could not publish the port", said))
	case code == noSuchProgram || code == notExecutable && says(said, []string{"exec"}):
		return failf(events.BadArgument, "%s", withLastLines("the image cannot run the command's program", said))
	case says(said, badRun):
		return failf(events.BadArgument, "%s", withLastLines(name+" refused the run_args", said))
	default:
		return failf(events.HostError, "%s", withLastLines(name+" could not start the container", said))
	}
}

// withoutUsage drops the lines with which a client follows its error.
func withoutUsage(output string) string {
	var kept strings.Builder
	for line := range strings.Lines(output) {
		if !strings.HasPrefix(line, "Usage:") && !strings.Contains(line, " --help'") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

package launcher

import (
	"context"
	"os"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/container"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/machine/host"
)

// Exit statuses that `docker run` and `podman run` give a meaning of their own.
const (
	runtimeFailed   = 125
	notExecutable   = 126
	noSuchProgram   = 127
	containerKilled = 128 + 9
)

// containerRun is the container that a [localServer] runs in.
type containerRun struct {
	images    *pinnedImages
	placement container.Placement
	record    containerRecord
	started   *events.ContainerStarted
}

// prepare finds the runtime and chooses the image's build, which may need a pull.
func (c *containerRun) prepare(ctx context.Context, l *launch) (err error) {
	spec := *l.spec.Container
	if err := container.Check(spec); err != nil {
		return badArgument(err)
	}
	if c.record.Runtime, err = findRuntime(spec); err != nil {
		return err
	}
	// A container that could not be removed earlier must not run beside this one.
	if _, err := l.runner.slot.removeContainers(); err != nil {
		return err
	}
	c.started, err = c.images.choose(ctx, c.record.Runtime, spec, l.logger)
	return err
}

// recordStart records trial.started, and returns the command that runs the server's own command in the container.
// The trial's command is recorded in a portable form, without this machine's GPUs, image id and container name.
func (c *containerRun) recordStart(ctx context.Context, l *launch, inside command, port int) (run command, err error) {
	if err := l.runner.policy.checkContainer(*l.spec.Container, inside); err != nil {
		return run, badArgument(err)
	}
	if c.record, err = l.runner.slot.recordContainer(c.record.Runtime); err != nil {
		return run, err
	}
	p := c.placement
	p.Runtime, p.Image, p.Token, c.started.Vendor = c.record.Runtime.Name, c.started.ImageID, c.record.Token, ptr.NonZero(p.Vendor)
	pinned := l.spec
	pinned.Container = recipe.MergeContainer(pinned.Container, &events.Container{Runtime: &p.Runtime})
	if p.Only {
		pinned = host.WithoutDeviceVariables(pinned)
	}
	run = command{unset: l.spec.Unset, runtime: c.record.Runtime.Path}
	var portable command
	if run.argv, run.env, err = recipe.Place(l.plan.Server, pinned, port, p); err == nil {
		portable.argv, portable.env, err = recipe.Place(l.plan.Server, l.spec, port, recipe.Portable(c.started))
	}
	if err != nil {
		return run, badArgument(err)
	}
	c.started.Argv = run.argv
	if err := l.record.started(portable, &port, c.started); err != nil {
		return run, err
	}
	return run, c.images.confirm(ctx, c.started)
}

// stopContainer is stopProcesses for a server in a container, which outlives the client that started it.
func (s *localServer) stopContainer(err error) error {
	state, gone := s.program.State(), errors.Is(err, errGone)
	oom := gone && s.container.record.oomKilled()
	// Podman's helper processes descend from the client, so the container is removed before the client's tree is ended.
	_, _ = s.container.record.remove(s.program.grace())
	err = s.stopProcesses(err, state)
	// This second removal catches a container that the client was still creating, and it has to succeed.
	if _, removeErr := s.launch.runner.slot.removeContainers(); removeErr != nil {
		return removeErr
	}
	if !gone {
		return err
	}
	if oom {
		return failf(events.OutOfMemory, "%s", withLastLines("the kernel ended the server for want of memory (OOMKilled)", s.launch.output.text()...))
	}
	return s.explainExit(state, err)
}

var (
	// badRun holds the phrases with which a client or daemon rejects its arguments.
	badRun = []string{
		"docker: --", "unknown flag", "unknown shorthand flag", "flag needs an argument", "invalid argument", "invalid value", "invalid mount", "invalid volume",
		"invalid spec", "invalid mode", "invalid size", "conflicting options", "includes invalid characters", "minimum memory limit",
		"range of cpus", "unknown capability", "unknown or invalid runtime", "source path does not exist", "statfs ", "executable file", "no command",
	}
	portHeld = []string{"port is already allocated", "address already in use"}
	// noDaemon holds the phrases of a Docker client that found no daemon. Its exit status alone could be the server's.
	noDaemon = []string{"connect to the docker api", "connect to the docker daemon"}
)

// explainExit replaces err, which blames the server, if it was the runtime that failed.
func (s *localServer) explainExit(state *os.ProcessState, err error) error {
	if state == nil {
		return err
	}
	streams := s.launch.output.text()
	said := withoutUsage(streams[0])
	switch code, name := state.ExitCode(), s.container.record.Runtime.Name; {
	case code == containerKilled && failureOf(context.Background(), err).Cause == events.Crashed:
		return failf(events.Crashed, "%s", withLastLines("the container was killed with SIGKILL (status 137), and not for want of memory as far as "+name+" knows", streams...))
	case code == runtimeFailed && s.bootOutput != nil, mentionsAny(said, noDaemon):
		return failf(events.HostError, "%s", withLastLines(name+" lost the container", said))
	case s.bootOutput != nil || code < runtimeFailed || code > noSuchProgram:
		return err
	case mentionsAny(said, portHeld):
		return failf(events.PortTaken, "%s", withLastLines(name+" could not publish the port", said))
	case code == noSuchProgram || code == notExecutable && mentionsAny(said, []string{"exec"}):
		return failf(events.BadArgument, "%s", withLastLines("the image cannot run the command's program", said))
	case mentionsAny(said, badRun):
		return failf(events.BadArgument, "%s", withLastLines(name+" refused the run_args", said))
	default:
		return failf(events.HostError, "%s", withLastLines(name+" could not start the container", said))
	}
}

// withoutUsage drops the usage lines that a client prints after its error.
func withoutUsage(output string) string {
	var kept strings.Builder
	for line := range strings.Lines(output) {
		if !strings.HasPrefix(line, "Usage:") && !strings.Contains(line, " --help'") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

package launcher

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/load/openai"
	"gainsay/internal/machine/proc"
)

const (
	// exitTimeout is how long a failing server gets to exit and print why.
	exitTimeout = 3 * time.Second
	// portTimeout is how long a port may stay open after the server's processes are gone.
	portTimeout = 10 * time.Second
)

// localServer is a server that the launcher runs on this machine, as a child process or in a container.
type localServer struct {
	launch *launch
	ports  *ports
	// preferPlannedPort is false in a fleet, where the slots would all compete for the port in the user's line.
	preferPlannedPort bool
	// container is nil for a server that runs directly on the host.
	container *containerRun

	port     int
	model    events.Model
	endpoint *endpoint
	program  *program
	// running ends, with errGone as its cause, when the server exits.
	running      context.Context
	stopWatching func()
	// listened says that the port has accepted a connection.
	listened bool
	// bootOutput is what the server had printed when it became ready, and nil before that.
	bootOutput []string
	// waitedForExit gives an unhealthy server only one chance to exit.
	waitedForExit sync.Once
}

func (s *localServer) start(ctx context.Context) (_ context.Context, err error) {
	l := s.launch
	// The port is chosen last, as another program could take it while an image is pulled or a model is hashed.
	if s.container != nil {
		if err := s.container.prepare(ctx, l); err != nil {
			return nil, err
		}
	}
	modelPath := l.engine.ModelPath(l.args(), l.spec.Env)
	s.model = l.identifyModel(ctx, modelPath)
	wanted := recipe.WantedPort(l.plan.Server, l.spec)
	if !s.preferPlannedPort || wanted == l.runner.slot.lostPort {
		wanted = 0
	}
	if s.port, err = s.ports.take(wanted); err != nil {
		return nil, err
	}
	c := command{unset: l.spec.Unset}
	if c.argv, c.env, err = recipe.Inside(l.plan.Server, l.spec, s.port); err != nil {
		return nil, badArgument(err)
	}
	s.endpoint = newEndpoint(l.plan, "http://"+proc.Address(s.port), l.engine.APIKey(slices.Concat(c.argv, l.spec.EnvArgs), c.env), modelPath)
	s.endpoint.engine, s.endpoint.launchArgs = l.engine, l.args()
	if s.container != nil {
		c, err = s.container.recordStart(ctx, l, c, s.port)
	} else {
		err = l.record.started(c, &s.port, nil)
	}
	if err != nil {
		return nil, err
	}
	if s.program, err = l.runner.start(c, &l.output); err != nil {
		return nil, err
	}
	s.watch(ctx)
	return s.running, nil
}

// watch makes s.running end when the server exits.
func (s *localServer) watch(ctx context.Context) {
	running, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	s.running, s.stopWatching = running, func() { cancel(nil); watching.Wait() }
	watching.Go(func() {
		defer cancel(errGone)
		select {
		case <-running.Done():
			return
		case <-s.program.Exited():
		}
		// A launch script may put the server in the background and exit.
		for pause := 10 * time.Millisecond; s.program.State().Success() && s.program.Alive() && sleep(running, pause); {
			pause = min(2*pause, time.Second)
		}
	})
}

func (s *localServer) awaitReady(ctx context.Context) (*endpoint, error) {
	if err := s.awaitFirstToken(ctx); err != nil {
		return nil, err
	}
	l, e := s.launch, s.endpoint
	s.bootOutput = l.output.text()
	boot, info := l.record.elapsed(), e.launchedInfo(ctx)
	if s.model.Path == nil {
		s.model = l.identifyModel(ctx, info.ModelPath)
	}
	s.model.Name = e.Model
	return e, l.record.ready(events.TrialReady{Boot: boot, Model: s.model, EngineVersion: ptr.NonZero(info.Version), Simulated: e.simulated})
}

// checkAlive goes by the port, because a launch script can outlive its server.
func (s *localServer) checkAlive(ctx context.Context) error {
	if !proc.Listening(s.port) {
		return errGone
	}
	// A container runtime goes on accepting connections for a dead server, and drops them at once.
	if began := time.Now(); s.container != nil && s.endpoint.unreachable(ctx) && time.Since(began) < fetchTimeout && ctx.Err() == nil {
		return errGone
	}
	// When vLLM's engine dies, its API process answers with errors for a moment before it exits too, unless it was told to stay.
	if s.endpoint.unhealthy(ctx) {
		s.waitedForExit.Do(func() { sleep(ctx, exitTimeout) })
		if s.endpoint.unhealthy(ctx) && s.launch.engine.Diagnose(s.launch.output.since(s.bootOutput)...) != nil {
			return errGone
		}
	}
	return ctx.Err()
}

// checkPortOwner fails if another program listens on the port. It cannot tell for a container, whose port the runtime holds.
func (s *localServer) checkPortOwner() error {
	if s.container == nil && s.program.Intruder(s.port) {
		return failf(events.PortTaken, "another program listens on port %d", s.port)
	}
	return nil
}

func (s *localServer) stop(ctx context.Context, err error) error {
	if errors.Is(err, errGone) {
		sleep(s.running, exitTimeout)
	}
	if err == nil {
		err = s.checkPortOwner()
	} else if s.running.Err() != nil {
		err = context.Cause(s.running)
	}
	s.stopWatching()
	s.program.needsToStop = s.endpoint.engine.StopGrace
	if s.container != nil {
		err = s.stopContainer(err)
	} else {
		err = s.stopProcesses(err, s.program.State())
	}
	if failed := failureOf(ctx, err); failed != nil && failed.Cause == events.PortTaken {
		s.launch.runner.slot.lostPort = s.port
	}
	return err
}

// stopProcesses ends the process tree, and then explains err from its complete output.
// state says how the server exited, and is nil if it was still running.
func (s *localServer) stopProcesses(err error, state *os.ProcessState) error {
	l, happened := s.launch, "the server stopped answering"
	if state != nil {
		happened = "the server " + exitText(state)
	}
	openai.CloseIdle() // Some servers wait for open connections before they exit.
	if stopErr := s.program.stop(); stopErr != nil {
		return stopErr
	}
	known := (*failure)(nil)
	switch errors.As(err, &known); {
	case errors.Is(err, errGone) && s.bootOutput != nil:
		return l.diagnose(happened+" during the trial", l.output.since(s.bootOutput), true)
	case errors.Is(err, errGone):
		return l.diagnose(happened+" before it was ready", l.output.text(), false)
	case known != nil && known.Cause == events.NotReady && !s.listened:
		// The server may have died under a launch script that is still running.
		if found := l.engine.Diagnose(l.output.text()...); found != nil {
			return (*failure)(found)
		}
	case err == nil:
		return s.awaitFreePort()
	}
	return err
}

func (s *localServer) awaitFreePort() error {
	for deadline := time.Now().Add(portTimeout); proc.Listening(s.port); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return failf(events.HostError, "port %d is still open after the server was stopped; a server that was started through another service "+
				"must exit when its command does, and a container belongs in server.container", s.port)
		}
	}
	return nil
}

// ports remembers the ports that slots have been given. A port looks free until its server binds it, so two slots could otherwise get the same one.
type ports struct{ taken sync.Map }

// take returns the wanted port if it is free, and otherwise any free one.
func (p *ports) take(wanted int) (port int, err error) {
	if wanted != 0 && proc.PortFree(wanted) {
		port = wanted
	}
	for range 100 {
		if port == 0 {
			if port, err = proc.FreePort(); err != nil {
				return 0, err
			}
		}
		if _, taken := p.taken.LoadOrStore(port, true); !taken {
			return port, nil
		}
		port = 0
	}
	return 0, errors.New("finding a free port: all are promised to other slots")
}

func (p *ports) release(port int) { p.taken.Delete(port) }

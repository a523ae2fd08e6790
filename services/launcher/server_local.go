package launcher

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/accuracy/ask"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/load/openai"
	"gainsay/internal/machine/proc"
)

const (
	// exitLimit is how long a failing server gets to exit and say why.
	exitLimit = 3 * time.Second
	// portLimit is how long a port may stay open once its tree is gone.
	portLimit = 10 * time.Second
)

// errGone is how the work on a server learns that it has died.
var errGone = ask.ErrGone

// server is a launched server.
type server struct {
	*trial
	*program
	endpoint
	port int
	// box is nil for a server on the host.
	box *box
	// listened says that the port has been open.
	listened bool
	// bootOutput is what it had written when it became ready, and nil before that.
	bootOutput []string
	// waited is done once an unhealthy server has had its chance to exit.
	waited sync.Once
}

func (t *trial) runServer(ctx context.Context) error {
	// A pull, or the first hash of a model, takes long enough for a free port to be taken.
	box, err := t.findBox(ctx)
	if err != nil {
		return err
	}
	modelPath := t.engine.ModelPath(slices.Concat(t.Launch.Argv, t.Launch.EnvArgs), t.Launch.Env)
	model := t.weights(ctx, modelPath)
	port, err := t.ports.take(t.wantedPort())
	if err != nil {
		return err
	}
	defer t.ports.release(port)
	c := command{unset: t.Launch.Unset}
	if c.argv, c.env, err = recipe.Inside(t.plan.Server, t.Launch, port); err != nil {
		return failf(events.BadArgument, "%v", err)
	}
	key := t.engine.APIKey(slices.Concat(c.argv, t.Launch.EnvArgs), c.env)
	s := &server{trial: t, port: port, box: box, endpoint: t.newEndpoint("http://"+proc.Address(port), key, modelPath)}
	s.kind = t.engine
	if box != nil {
		c, err = t.beginIn(ctx, box, c, port)
	} else {
		err = t.begin(c, &port)
	}
	if err != nil {
		return err
	}
	if s.program, err = t.spawn(c, &t.output.stdout, &t.output.stderr); err != nil {
		return err
	}
	if err = s.use(ctx, model); box != nil {
		err = s.finishIn(box, err)
	} else {
		err = s.finish(err, s.State())
	}
	if failed := failureOf(ctx, err); failed != nil && failed.Cause == events.PortTaken {
		t.slot.lostPort = port
	}
	return err
}

// wantedPort is 0 where the port of the user's line would only be fought over, or has just been lost.
func (t *trial) wantedPort() int {
	if port := recipe.WantedPort(t.Launch); t.Member == nil && port != t.slot.lostPort {
		return port
	}
	return 0
}

// use boots the server and does the trial's work, for as long as the server lives.
func (s *server) use(ctx context.Context, model events.Model) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)
	watching.Go(func() {
		s.awaitDeath(ctx)
		cancel(errGone)
	})

	err := s.boot(ctx)
	if err == nil {
		s.bootOutput = s.output.text()
		err = s.announce(ctx, model)
	}
	if err == nil {
		err = s.work(ctx, &s.endpoint, s.check)
	}
	if errors.Is(err, errGone) {
		sleep(ctx, exitLimit)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err == nil && s.Intruder(s.port) {
		return s.intruded()
	}
	return err
}

// awaitDeath returns when the server has exited, or ctx has ended.
func (s *server) awaitDeath(ctx context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-s.Exited():
	}
	// A launch script may put the server in the background and leave.
	for pause := 10 * time.Millisecond; s.State().Success() && s.Alive() && sleep(ctx, pause); {
		pause = min(2*pause, time.Second)
	}
}

func (s *server) announce(ctx context.Context, model events.Model) error {
	ready := events.TrialReady{Boot: time.Since(s.began), Simulated: s.simulated}
	info := s.info(ctx)
	if model.Path == nil {
		model = s.weights(ctx, info.ModelPath)
	}
	model.Name = s.Model
	ready.Model, ready.EngineVersion = model, optional(info.Version)
	return s.ready(ready)
}

// check tells a server that fails some requests from one that has died, which
// a launch script that outlives it would hide.
func (s *server) check(ctx context.Context) error {
	if !proc.Listening(s.port) || s.hollow(ctx) {
		return errGone
	}
	// vLLM answers with errors for a moment between its engine's death and its own.
	if s.unhealthy(ctx) {
		s.waited.Do(func() { sleep(ctx, exitLimit) })
	}
	return ctx.Err()
}

func (s *server) intruded() error {
	return failf(events.PortTaken, "another program listens on port %d", s.port)
}

// finish stops the server, and explains err now that all of its output is in. state is how it had ended by itself, if it had.
func (s *server) finish(err error, state *os.ProcessState) error {
	happened := "the server stopped answering"
	if state != nil {
		happened = "the server " + exitText(state)
	}
	wasReady := s.bootOutput != nil
	openai.CloseIdle() // Some servers wait for open connections before they exit.
	if stopErr := s.stop(); stopErr != nil {
		return stopErr
	}
	known := (*failure)(nil)
	switch errors.As(err, &known); {
	case errors.Is(err, errGone) && wasReady:
		return s.diagnose(happened+" during the trial", s.output.since(s.bootOutput), true)
	case errors.Is(err, errGone):
		return s.diagnose(happened+" before it was ready", s.output.text(), false)
	case known != nil && known.Cause == events.NotReady && !s.listened:
		// The server may have died under a launch script that lives on.
		if found := s.engine.Diagnose(strings.Join(s.output.text(), "\n")); found != nil {
			return (*failure)(found)
		}
	case err == nil:
		return s.awaitFreePort()
	}
	return err
}

func (s *server) awaitFreePort() error {
	for deadline := time.Now().Add(portLimit); proc.Listening(s.port); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return failf(events.HostError, "port %d is still open after the server was stopped; a server that was started through another service "+
				"must exit when its command does, and a container belongs in server.container", s.port)
		}
	}
	return nil
}

// sleep reports whether ctx lasted that long.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

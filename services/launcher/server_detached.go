package launcher

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/load/openai"
)

// stopTimeout bounds a stop command, and then the wait for its server to go away.
const stopTimeout = 2 * time.Minute

// detachedServer is a server that the launch command brings up at the plan's URL, outside
// the launcher's process tree, as a Slurm job does. The plan's stop command ends it.
type detachedServer struct {
	launch *launch
	lease  time.Duration

	endpoint *endpoint
	program  *program
	pending  pendingStop
}

// pendingStop is a stop command that has yet to run. It is saved before the server
// starts, so that a launcher can run it after a crash.
type pendingStop struct {
	Argv []string          `json:"argv"`
	Env  map[string]string `json:"env"`
	Dir  string            `json:"dir"`
}

func (s *slot) pendingStopFile() string { return filepath.Join(s.dir, "stop.json") }

func (s *detachedServer) start(ctx context.Context) (context.Context, error) {
	l := s.launch
	c, err := l.command()
	if err != nil {
		return nil, err
	}
	s.endpoint = newEndpoint(l.plan, *l.plan.Server.URL, l.engine.APIKey(slices.Concat(c.argv, l.spec.EnvArgs), c.env), "")
	s.endpoint.engine, s.endpoint.launchArgs = l.engine, l.args()
	// A revoked attempt may still be stopping its server. One that stays for longer is someone else's.
	if !s.awaitGone(ctx, s.lease) {
		return nil, failf(events.PortTaken, "a server already answers at %s", s.endpoint.URL)
	}
	if err := l.record.started(c, nil, nil); err != nil {
		return nil, err
	}
	s.pending = pendingStop{Argv: l.plan.Server.StopCommand, Env: c.env, Dir: l.runner.dir}
	file := l.runner.slot.pendingStopFile()
	if err := saveJSON(file, s.pending); err != nil {
		return nil, errors.Wrap(err, "noting the stop command")
	}
	if s.program, err = l.runner.start(c, &l.output); err != nil {
		return nil, errors.CombineErrors(err, os.Remove(file))
	}
	return ctx, nil
}

// commandFailed ignores a clean exit: srun keeps running, but sbatch exits once the job is queued.
func (s *detachedServer) commandFailed() bool {
	state := s.program.State()
	return state != nil && !state.Success()
}

func (s *detachedServer) awaitReady(ctx context.Context) (*endpoint, error) {
	l, e := s.launch, s.endpoint
	booting, stop := l.whileBooting(ctx, s.program.usage())
	defer stop()
	for {
		err := e.probeBooting(booting, l.record.elapsed())
		if err == nil {
			break
		}
		if s.commandFailed() {
			return nil, errGone
		}
		if !l.pauseBetweenProbes(booting, 2*time.Second) {
			return nil, l.notReady(booting, err)
		}
	}
	boot, info := l.record.elapsed(), e.launchedInfo(ctx)
	model := events.Model{Name: e.Model, Path: ptr.NonZero(info.ModelPath)}
	return e, l.record.ready(events.TrialReady{Boot: boot, Model: model, EngineVersion: ptr.NonZero(info.Version), Simulated: e.simulated})
}

func (s *detachedServer) checkAlive(ctx context.Context) error {
	if s.commandFailed() || s.endpoint.unreachable(ctx) {
		return errGone
	}
	return ctx.Err()
}

func (s *detachedServer) stop(ctx context.Context, err error) error {
	l, url := s.launch, s.endpoint.URL
	openai.CloseIdle()
	problem := s.pending.run(l.runner)
	if stopErr := s.program.stop(); stopErr != nil {
		return stopErr
	}
	// A stop command often fails when its server has already died, so all that counts is that the server is gone.
	if ctx.Err() == nil && !s.awaitGone(ctx, min(stopTimeout, readyTimeout(l.plan))) {
		return failf(events.HostError, "the server at %s still answers after its stop command, which %s", url, cmp.Or(problem, "succeeded"))
	}
	if errors.Is(err, errGone) {
		return l.diagnose("the server at "+url+" went away, or its command failed", l.output.text(), l.record.wasReady())
	}
	return err
}

// awaitGone reports whether the URL stopped answering within the timeout.
func (s *detachedServer) awaitGone(ctx context.Context, timeout time.Duration) bool {
	for deadline := time.Now().Add(timeout); !s.endpoint.unreachable(ctx); sleep(ctx, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return ctx.Err() == nil
}

// run runs the command even if the attempt has been stopped. It returns what went wrong, or "".
func (stop pendingStop) run(r runner) (problem string) {
	defer os.Remove(r.slot.pendingStopFile())
	r.gpus, r.aborted = nil, nil
	var out output
	p, err := r.start(command{argv: stop.Argv, env: stop.Env}, &out)
	if err != nil {
		return "could not be run: " + r.secrets.scrub(err.Error())
	}
	switch state, err := p.wait(context.Background(), stopTimeout); {
	case state == nil || err != nil:
		return "did not end within " + stopTimeout.String()
	case !state.Success():
		return withLastLines(exitText(state), out.text()...)
	}
	return ""
}

// runPendingStop ends the detached server that a crashed launcher left running.
func (l *launcher) runPendingStop(s *slot) {
	var stop pendingStop
	if text, err := os.ReadFile(s.pendingStopFile()); err != nil || json.Unmarshal(text, &stop) != nil {
		return
	}
	r := runner{policy: l.policy, slot: s, dir: stop.Dir}
	r.secrets, _ = findSecrets(l.policy, command{argv: stop.Argv, env: stop.Env}.texts()) // If one is missing, the command fails and says so.
	l.Logger.Info("ran the stop command that an earlier run owed", "outcome", cmp.Or(printable(stop.run(r)), "succeeded"))
}

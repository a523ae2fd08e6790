package launcher

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gainsay/events"
	"gainsay/internal/launch/container"
	"gainsay/internal/launch/engine"
	"gainsay/internal/machine/host"
)

// A driver runs a trial on one kind of engine. It calls begin just before it
// starts anything, then ready, and leaves no process running. It returns a
// *failure where it knows the cause; any other error is the host's.
type driver func(*trial, context.Context) error

// serverless holds the drivers of the engines that have no server.
var serverless = map[string]driver{
	engine.Script:  (*trial).runScript,
	engine.Colibri: (*trial).runColibri,
}

// trial is one launch of an attempt.
type trial struct {
	*attempt
	events.Trial
	index  int
	engine engine.Engine
	output output
	// latest is the trial's last milestone, which its next event cites.
	latest events.Ref
	// began is zero until trial.started is on record.
	began time.Time
	idle  func() *float64
	// devices are those that it is pinned to, if it is.
	devices []host.Device
	// usage ends the sampling of devices, and is nil before trial.ready.
	usage func() []events.GPUUsage
}

// run records the trial from its start to its end, and returns why it failed, if it did.
func (t *trial) run(ctx context.Context) *events.Failure {
	failed := failureOf(ctx, t.drive(ctx))
	if t.began.IsZero() {
		_ = t.begin(command{argv: t.Launch.Argv, env: t.Launch.Env}, nil)
	}
	ended := &events.TrialEnded{Trial: t.index, Duration: time.Since(t.began), Failure: failed, CPUIdlePct: t.idle()}
	if t.usage != nil {
		ended.GPUs = t.usage()
	}
	if failed != nil {
		failed.Detail = printable(t.scrub(failed.Detail))
	}
	ended.Stdout, ended.Stderr = t.store(t.output.stdout.Bytes()), t.store(t.output.stderr.Bytes())
	t.latest, _ = t.record(ended, t.latest)
	return failed
}

func (t *trial) drive(ctx context.Context) (err error) {
	if t.engine, err = engine.Get(cmp.Or(t.Launch.Engine, engine.OpenAI)); err != nil {
		return err
	}
	if err := t.takeDevices(ctx); err != nil {
		return err
	}
	switch {
	case t.Launch.Container != nil && (t.plan.Server.URL != nil || t.engine.Serverless):
		return failf(events.BadArgument, "only a server on the launcher's own machine can run in a container")
	case t.remote != nil:
		return t.runRemote(ctx)
	case t.plan.Server.URL != nil:
		return t.runElsewhere(ctx)
	case !t.engine.Serverless:
		return t.runServer(ctx)
	case serverless[t.engine.Name] == nil:
		return failf(events.HostError, "this launcher cannot run the engine %s", t.engine.Name)
	}
	return serverless[t.engine.Name](t, ctx)
}

// begin records what is about to run, and starts the trial's clock.
func (t *trial) begin(c command, port *int) (err error) {
	started := &events.TrialStarted{Trial: t.index, Argv: append([]string{}, c.argv...), Env: map[string]string{}, Port: port, GPUs: ids(t.devices), Container: c.started}
	for name, value := range c.env {
		if len(t.devices) == 0 || !host.IsDeviceVariable(name) {
			started.Env[name] = value
		}
	}
	t.latest, err = t.record(started, t.request.ref, t.latest)
	t.began, t.idle = time.Now(), host.WatchIdle()
	return err
}

// ready records that the launch is about to be measured.
func (t *trial) ready(ready events.TrialReady) (err error) {
	ready.Trial = t.index
	ready.Model.Name = t.scrub(ready.Model.Name)
	t.scrubEach(ready.EngineVersion, ready.Model.Path)
	t.latest, err = t.record(&ready, t.latest)
	t.idle = host.WatchIdle()
	if t.usage == nil {
		t.usage = t.meter.Watch(t.watched())
	}
	return err
}

// answer returns once the answer is synced.
func (t *trial) answer(answer events.ItemAnswered) error {
	answer.Trial = t.index
	for _, try := range answer.Tries {
		t.scrubEach(try.Text, try.Reasoning, try.FinishReason, try.Error)
	}
	_, err := t.record(&answer, t.latest)
	return err
}

// weights identifies the model at path, where that is on this machine and not,
// say, a repository's id. Only the first call for a file takes long.
func (t *trial) weights(ctx context.Context, path string) events.Model {
	if c := t.Launch.Container; c != nil {
		path = container.HostPath(*c, path)
	}
	if path == "" {
		return events.Model{}
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.dir, path)
	}
	if _, err := os.Stat(path); err != nil {
		return events.Model{}
	}
	defer time.AfterFunc(3*time.Second, func() { t.Logger.Info("hashing the model, which is done once", "path", t.scrub(path)) }).Stop()
	sum, err := host.ModelHash(ctx, path, filepath.Join(t.StateDir, "model-hashes"))
	if err != nil && ctx.Err() == nil {
		t.Logger.Warn("the model's hash is not recorded", "cause", t.scrub(err.Error()))
	}
	return events.Model{Path: new(path), SHA256: optional(sum)}
}

// diagnose explains the death of a program from what it wrote. Once a launch has
// worked, its arguments and its port are beyond doubt.
func (t *trial) diagnose(happened string, streams []string, worked bool) error {
	found := t.engine.Diagnose(strings.Join(streams, "\n"))
	if found == nil || worked && slices.Contains([]events.Cause{events.BadArgument, events.PortTaken, events.GPUOccupied}, found.Cause) {
		return failf(events.Crashed, "%s", withLastLines(happened, streams...))
	}
	return (*failure)(found)
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

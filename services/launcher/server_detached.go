package launcher

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/diskcache"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/load/openai"
)

// stopLimit bounds a stop command, and then the wait for its server to go.
const stopLimit = 2 * time.Minute

// owedStop is a stop command, on disk from before its server starts until it has run.
type owedStop struct {
	Argv []string          `json:"argv"`
	Env  map[string]string `json:"env"`
	Dir  string            `json:"dir"`
}

func (s *slot) owed() string { return filepath.Join(s.dir, "stop.json") }

// runElsewhere is the driver of a launch whose server comes up at the plan's URL, beyond its process tree.
func (t *trial) runElsewhere(ctx context.Context) (err error) {
	c := command{unset: t.Launch.Unset}
	if c.argv, c.env, err = recipe.Bind(t.plan.Server, t.Launch, 0); err != nil {
		return failf(events.BadArgument, "%v", err)
	}
	e := t.newEndpoint(*t.plan.Server.URL, t.engine.APIKey(slices.Concat(c.argv, t.Launch.EnvArgs), c.env), "")
	e.kind, e.launchWords = t.engine, slices.Concat(t.Launch.Argv, t.Launch.EnvArgs)
	// A revoked attempt may still be stopping its server. Any other is not ours to stop, or to measure.
	if !e.awaitSilence(ctx, t.Lease) {
		return failf(events.PortTaken, "a server already answers at %s", e.URL)
	}
	stop := owedStop{Argv: t.plan.Server.StopCommand, Env: c.env, Dir: t.dir}
	if err := t.begin(c, nil); err != nil {
		return err
	}
	if err := diskcache.WriteAtomic(t.slot.owed(), func(w io.Writer) error { return json.NewEncoder(w).Encode(stop) }); err != nil {
		return errors.Wrap(err, "noting the stop command")
	}
	p, err := t.spawn(c, &t.output.stdout, &t.output.stderr)
	if err != nil {
		return errors.CombineErrors(err, os.Remove(t.slot.owed()))
	}
	err = t.useElsewhere(ctx, &e, p)
	openai.CloseIdle()
	mishap := t.runStop(stop)
	if stopErr := p.stop(); stopErr != nil {
		return stopErr
	}
	// A stop command may well fail when its server has died, so only the outcome counts.
	if ctx.Err() == nil && !e.awaitSilence(ctx, min(stopLimit, t.readyLimit())) {
		return failf(events.HostError, "the server at %s still answers after its stop command, which %s", e.URL, cmp.Or(mishap, "succeeded"))
	}
	if errors.Is(err, errGone) {
		return t.diagnose("the server at "+e.URL+" went away, or its command failed", t.output.text(), t.usage != nil)
	}
	return err
}

func (t *trial) useElsewhere(ctx context.Context, e *endpoint, p *program) error {
	// The command may stay, as srun does, or leave once the job is queued, as sbatch does.
	failed := func() bool { return p.State() != nil && !p.State().Success() }
	booting, cancel := context.WithTimeout(ctx, t.readyLimit())
	defer cancel()
	for {
		err := t.try(booting, e)
		if err == nil {
			break
		}
		if failed() {
			return errGone
		}
		if !t.pause(booting, 2*time.Second) {
			return t.notReady(err)
		}
	}
	ready := events.TrialReady{Boot: time.Since(t.began), Simulated: e.simulated}
	info := e.info(ctx)
	ready.Model, ready.EngineVersion = events.Model{Name: e.Model, Path: optional(info.ModelPath)}, optional(info.Version)
	if err := t.ready(ready); err != nil {
		return err
	}
	return t.work(ctx, e, func(ctx context.Context) error {
		if failed() || e.silent(ctx) {
			return errGone
		}
		return ctx.Err()
	})
}

// silent counts a proxy's word that there is nothing behind it.
func (e *endpoint) silent(ctx context.Context) bool {
	_, err := e.look(ctx, "/v1/models")
	return err != nil && (openai.Status(err) == 0 || openai.Status(err) >= http.StatusBadGateway)
}

func (e *endpoint) awaitSilence(ctx context.Context, limit time.Duration) bool {
	for deadline := time.Now().Add(limit); !e.silent(ctx); sleep(ctx, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return ctx.Err() == nil
}

// runStop runs even when the attempt has been stopped. It says how the command ended, unless that was well.
func (a *attempt) runStop(stop owedStop) (mishap string) {
	defer os.Remove(a.slot.owed())
	var out output
	p, err := a.start(command{argv: stop.Argv, env: stop.Env}, nil, nil, &out.stdout, &out.stderr)
	if err != nil {
		return "could not be run: " + a.scrub(err.Error())
	}
	select {
	case <-p.Exited():
	case <-time.After(stopLimit):
	}
	state := p.State()
	switch err := p.stop(); {
	case state == nil || err != nil:
		return "did not end within " + stopLimit.String()
	case !state.Success():
		return withLastLines(exitText(state), out.text()...)
	}
	return ""
}

// settleOwedStop ends the server that a crashed launcher left running elsewhere.
func (l *launcher) settleOwedStop(s *slot) {
	var stop owedStop
	if text, err := os.ReadFile(s.owed()); err != nil || json.Unmarshal(text, &stop) != nil {
		return
	}
	a := &attempt{launcher: l, slot: s, dir: stop.Dir}
	_ = a.findSecrets([]command{{argv: stop.Argv, env: stop.Env}}) // If one is missing, the command says so.
	l.Logger.Info("ran the stop command that an earlier run owed", "outcome", cmp.Or(printable(a.runStop(stop)), "succeeded"))
}

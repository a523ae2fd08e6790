package launcher

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/accuracy/colibri"
	"gainsay/internal/launch/recipe"
)

// runColibri is the driver of the engine colibri: one process scores a file
// that holds every choice of the trial's questions.
func (t *trial) runColibri(ctx context.Context) error {
	if t.Questions == nil || len(t.Loads) > 0 {
		return failf(events.BadArgument, "colibri scores answers and serves no load")
	}
	argv, env, err := recipe.Bind(t.plan.Server, t.Launch, 0)
	if err != nil {
		return failf(events.BadArgument, "%v", err)
	}
	filled := fillEach(env)
	var batch *colibri.Batch
	model, err := colibri.Open(t.dir, filled)
	if err == nil {
		batch, err = model.Batch(ctx, t.task, t.Questions.Ranges)
	}
	if err != nil {
		return failf(events.BadArgument, "%v", err)
	}
	weights := t.weights(ctx, filled[colibri.ModelVariable])
	weights.Name = filepath.Base(filled[colibri.ModelVariable])

	// The file's name differs every time, so it is no part of the launch on record.
	c := command{argv: argv, env: env, unset: slices.Concat(t.Launch.Unset, t.engine.Variables)}
	if err := t.begin(c, nil); err != nil {
		return err
	}
	path, err := batch.WriteFile(t.slot.scratch())
	if err != nil {
		return err
	}
	defer os.Remove(path)
	if path, err = filepath.Abs(path); err != nil {
		return errors.Wrap(err, "finding the request file")
	}
	c.env = maps.Clone(env)
	c.env[colibri.RequestsVariable] = path
	return t.score(ctx, c, batch.Stream(), weights)
}

// score runs colibri to its end, or to its first line that is refused.
func (t *trial) score(ctx context.Context, c command, stream *colibri.Stream, weights events.Model) error {
	p, err := t.spawn(c, io.MultiWriter(&t.output.stdout, stream), &t.output.stderr)
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	stopped := make(chan error)
	go func() {
		select {
		case <-running.Done():
		case <-p.Exited():
		}
		err := p.stop()
		stream.Close()
		stopped <- err
	}()
	err = t.recordScores(ctx, stream.Steps(), weights)
	stop()
	if err := errors.CombineErrors(errors.CombineErrors(ctx.Err(), err), <-stopped); err != nil {
		return err
	}
	switch loaded, scored, requests := stream.Progress(); {
	case !loaded:
		return t.diagnose("colibri "+exitText(p.State())+" before its load record", t.output.text(), false)
	case scored < requests:
		return t.diagnose(fmt.Sprintf("colibri %s after %d of %d scores", exitText(p.State()), scored, requests), t.output.text(), true)
	case !p.State().Success():
		t.Logger.Warn("colibri scored every request, and then " + exitText(p.State()))
	}
	return nil
}

// recordScores records each answer as its last score arrives, until the steps end.
func (t *trial) recordScores(ctx context.Context, steps <-chan colibri.Step, weights events.Model) error {
	// On a pipe, the two startup lines may arrive only with the first score.
	limit := t.plan.Server.ReadyTimeout + t.plan.Accuracy.RequestTimeout
	silence, keys := events.NotReady, "server.ready_timeout and accuracy.request_timeout set"
	ready := events.TrialReady{Model: weights}
	for ctx.Err() == nil {
		var step colibri.Step
		var more bool
		select {
		case step, more = <-steps:
		case <-time.After(limit):
			return failf(silence, "%s", withLastLines("colibri printed nothing for "+limit.String()+" ("+keys+" that limit)", t.output.text()...))
		}
		if !more {
			return nil
		}
		if step.Refusal != nil {
			return failf(events.BadOutput, "%v", step.Refusal)
		}
		var err error
		switch line := step.Line.(type) {
		case colibri.Banner:
			if line.Kernel != "" {
				ready.EngineVersion = new("idot " + line.Kernel)
			}
		case colibri.Loaded:
			ready.Boot = fromSeconds(line.Seconds)
			err = t.ready(ready)
			limit, silence, keys = t.plan.Accuracy.RequestTimeout, events.Crashed, "accuracy.request_timeout sets"
		case colibri.Score:
			if step.Answer != nil {
				err = t.answer(*step.Answer)
			}
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

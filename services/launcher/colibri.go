package launcher

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/accuracy/colibri"
)

// runColibri runs a trial of the engine "colibri", which has no server: one
// process scores a file that holds every choice of the trial's questions.
func runColibri(ctx context.Context, l *launch, w *work) error {
	if w.questions == nil || len(w.loads) > 0 {
		return failf(events.BadArgument, "colibri scores answers and serves no load")
	}
	c, err := l.command()
	if err != nil {
		return err
	}
	filled := fillEach(c.env)
	var batch *colibri.Batch
	model, err := colibri.Open(l.runner.dir, filled)
	if err == nil {
		batch, err = model.Batch(ctx, w.inputs.task, w.questions.Ranges)
	}
	if err != nil {
		return badArgument(err)
	}
	weights := l.identifyModel(ctx, filled[colibri.ModelVariable])
	weights.Name = filepath.Base(filled[colibri.ModelVariable])

	// The request file has a new name every time, so its variable is added after the launch is recorded.
	c.unset = slices.Concat(c.unset, l.engine.Variables)
	if err := l.record.started(c, nil, nil); err != nil {
		return err
	}
	path, err := batch.WriteFile(l.runner.slot.scratch())
	if err != nil {
		return err
	}
	defer os.Remove(path)
	if path, err = filepath.Abs(path); err != nil {
		return errors.Wrap(err, "finding the request file")
	}
	c.env = maps.Clone(c.env)
	c.env[colibri.RequestsVariable] = path
	return score(ctx, l, c, batch.Stream(), weights)
}

// score runs colibri until it exits or prints a line that is not valid.
func score(ctx context.Context, l *launch, c command, stream *colibri.Stream, weights events.Model) error {
	p, err := l.runner.start(c, &l.output, stream)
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
	err = recordScores(ctx, l, stream.Steps(), weights)
	stop()
	if err := errors.CombineErrors(errors.CombineErrors(ctx.Err(), err), <-stopped); err != nil {
		return err
	}
	switch loaded, scored, requests := stream.Progress(); {
	case !loaded:
		return l.diagnose("colibri "+exitText(p.State())+" before its load record", l.output.text(), false)
	case scored < requests:
		return l.diagnose(fmt.Sprintf("colibri %s after %d of %d scores", exitText(p.State()), scored, requests), l.output.text(), true)
	case !p.State().Success():
		l.logger.Warn("colibri scored every request, and then " + exitText(p.State()))
	}
	return nil
}

// recordScores records each answer once all of its choices are scored, until steps is closed.
func recordScores(ctx context.Context, l *launch, steps <-chan colibri.Step, weights events.Model) error {
	// Output to a pipe is buffered, so the two startup lines may arrive only with the first score.
	limit := l.plan.Server.ReadyTimeout + l.plan.Accuracy.RequestTimeout
	cause, keys := events.NotReady, "server.ready_timeout and accuracy.request_timeout set"
	ready := events.TrialReady{Model: weights}
	for ctx.Err() == nil {
		var step colibri.Step
		var more bool
		select {
		case step, more = <-steps:
		case <-time.After(limit):
			return failf(cause, "%s", withLastLines("colibri printed nothing for "+limit.String()+" ("+keys+" that limit)", l.output.text()...))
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
			err = l.record.ready(ready)
			limit, cause, keys = l.plan.Accuracy.RequestTimeout, events.Crashed, "accuracy.request_timeout sets"
		case colibri.Score:
			if step.Answer != nil {
				err = l.record.answered(*step.Answer)
			}
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

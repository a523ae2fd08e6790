package launcher

import (
	"context"
	"slices"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/accuracy/ask"
	"gainsay/internal/launch/engine"
	"gainsay/internal/load"
	"gainsay/internal/load/openai"
	"gainsay/internal/load/outside"
)

// work runs a trial's loads, and then asks its questions. alive fails once the
// server is dead: what it did then is a crash, and no measurement or answer.
func (t *trial) work(ctx context.Context, e *endpoint, alive func(context.Context) error) error {
	for i := range t.Loads {
		counters := e.watchCounters(ctx)
		openai.CloseIdle()
		measure := t.measure
		if t.plan.Workload.Kind == events.KindCommand {
			measure = t.runClient
		}
		measured := &events.LoadMeasured{Trial: t.index, Load: i}
		cause, err := measure(ctx, e, measured)
		if gone := alive(ctx); gone != nil || err != nil {
			return errors.CombineErrors(gone, err)
		}
		measured.Counters = counters()
		measured.AcceptanceLength = engine.ActivityOf(measured.Counters).AcceptanceLength
		if err := t.measured(measured, cause); err != nil {
			return err
		}
	}
	if t.Questions == nil {
		return nil
	}
	return ask.Run(ctx, ask.Config{
		Target: e.Target, Spec: *t.plan.Accuracy, Task: t.task, Ranges: t.Questions.Ranges,
		Record: func(answer events.ItemAnswered) error {
			if n := len(answer.Tries); n > 0 && answer.Tries[n-1].Error != nil {
				if err := alive(ctx); err != nil {
					return err
				}
			}
			return t.answer(answer)
		},
	})
}

// measure fills in m with Gainsay's own client. It returns the last batch of
// requests, each of which cites the one before.
func (t *trial) measure(ctx context.Context, e *endpoint, m *events.LoadMeasured) (events.Ref, error) {
	latest := t.latest
	result, err := load.Run(ctx, load.Config{
		Target: e.Target, Workload: *t.plan.Workload, Data: t.workload, Load: t.Loads[m.Load],
		Record: func(requests []events.Request) (err error) {
			requests = slices.Clone(requests)
			for i, r := range requests {
				if r.Error != nil {
					requests[i].Error = new(t.scrub(*r.Error))
				}
			}
			latest, err = t.record(&events.RequestsRecorded{Trial: t.index, Load: m.Load, Requests: requests}, latest)
			return err
		},
	})
	if m.Metrics, m.Notes = result.Metrics, result.Notes; err != nil {
		// If the server or the log is at fault instead, the caller finds that out.
		m.Metrics = outside.Invalid("load_failed", err.Error())
	}
	return latest, nil
}

func (t *trial) measured(m *events.LoadMeasured, cause events.Ref) error {
	for i, problem := range m.Metrics.Problems {
		m.Metrics.Problems[i] = printable(t.scrub(problem))
	}
	if m.Quality != nil {
		m.Quality.Detail = printable(t.scrub(m.Quality.Detail))
	}
	_, err := t.record(m, cause)
	return err
}

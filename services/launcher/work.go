package launcher

import (
	"context"
	"slices"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/accuracy/ask"
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/engine"
	"gainsay/internal/load"
	"gainsay/internal/load/metrics"
	"gainsay/internal/load/openai"
	"gainsay/internal/load/outside"
)

// work is what a trial does against a server: loads, then the fidelity check, then questions. It sees the
// server only as an [endpoint], so it does not matter who started it.
type work struct {
	loads     []events.Load
	fidelity  *events.FidelityRequests
	questions *events.Questions
	// baselineThinks is that of the attempt's request.
	baselineThinks bool
	// sweep says that the loads are part of a sweep over concurrencies.
	sweep bool
	// later holds the attempt's trials after this one, which share its time limit.
	later []events.Trial
	// launch is what started the server for this trial.
	launch *events.Launch
	plan   *events.Plan
	inputs inputs
	record *recorder
	// runner starts the plan's outside benchmark, if it has one.
	runner runner
	// replica is nil unless other copies of the launch run beside this one.
	replica *replica
	// cutOff says that a load was cut off. The candidate has then lost, and its answers no longer matter.
	cutOff bool
}

// run does all of the work. checkAlive is called before a result is recorded, because
// what a dead server produced is a crash, and must not count as a measurement or an answer.
func (w *work) run(ctx context.Context, e *endpoint, checkAlive func(context.Context) error) error {
	if w.replica != nil {
		return w.replica.measure(ctx, w, e, checkAlive)
	}
	for i := range w.loads {
		if err := w.measure(ctx, e, i, checkAlive); err != nil || w.cutOff {
			return err
		}
	}
	// checkError tells a request that failed from a server that died under it.
	checkError := func(failure *string) error {
		if failure == nil {
			return nil
		}
		return checkAlive(ctx)
	}
	// A server that was already running may have other users, so the checks too keep to the rate that was asked for.
	rate := 0.0
	if w.plan.Server.IsRunning() {
		rate = ptr.Value(ptr.Value(w.plan.Workload).Rate)
	}
	if w.fidelity != nil {
		err := ask.Fidelity(ctx, ask.FidelityConfig{
			Target: e.Target, Spec: *w.plan.Fidelity, Requests: w.inputs.requests, Ranges: w.fidelity.Ranges, LogProbs: w.fidelity.LogProbs, Rate: rate,
			Record: func(reply events.ReplyRecorded) error {
				if err := checkError(reply.Error); err != nil {
					return err
				}
				return w.record.replied(reply)
			},
		})
		if err != nil {
			return err
		}
	}
	if w.questions == nil {
		return nil
	}
	return ask.Run(ctx, ask.Config{
		Target: e.Target, Spec: *w.plan.Task(), Task: w.inputs.task, Ranges: w.questions.Ranges, Thinks: w.baselineThinks, Rate: rate,
		Record: func(answer events.ItemAnswered) error {
			if n := len(answer.Tries); n > 0 {
				if err := checkError(answer.Tries[n-1].Error); err != nil {
					return err
				}
			}
			return w.record.answered(answer)
		},
	})
}

// measure runs the load with this index, and records its metrics.
func (w *work) measure(ctx context.Context, e *endpoint, index int, checkAlive func(context.Context) error) (err error) {
	counters := e.watchCounters(ctx)
	openai.CloseIdle()
	m, cause := &events.LoadMeasured{Load: index}, w.record.latest
	switch {
	case w.plan.Workload.Kind == events.KindCommand:
		err = w.watchClient(ctx, e, m)
		m.Counters = counters()
	case w.loads[index].Capacity != nil:
		cause = w.searchCapacity(ctx, e, m)
	default:
		cause = w.sendLoad(ctx, e, m)
		m.Counters = counters()
	}
	if err := errors.CombineErrors(checkAlive(ctx), err); err != nil {
		return err
	}
	if m.Client != nil && m.Metrics.Valid {
		if err := errors.CombineErrors(w.probe(ctx, e, m), checkAlive(ctx)); err != nil {
			return err
		}
	}
	w.cutOff = slices.Contains(m.Metrics.InvalidReasons, metrics.CutOff)
	m.AcceptanceLength = engine.ActivityOf(m.Counters).AcceptanceLength
	return w.record.measured(m, cause)
}

// probe asks the server itself whether it reads prompts as long as an outside client's. It comes after the load, so as not to disturb it.
func (w *work) probe(ctx context.Context, e *endpoint, m *events.LoadMeasured) (err error) {
	cfg := load.Config{Target: e.Target, Workload: *w.plan.Workload}
	m.Calibration, m.Probe, err = load.Probe(ctx, cfg, outside.PromptTokens(w.plan.Workload, &m.Metrics))
	outside.HoldToProbe(&m.Metrics, m.Probe)
	return err
}

// sendLoad fills in m using Gainsay's own load generator. It records the requests in
// batches, each of which cites the one before, and returns the last.
func (w *work) sendLoad(ctx context.Context, e *endpoint, m *events.LoadMeasured) events.Ref {
	latest := w.record.latest
	result, reading, err := w.runLoad(ctx, e, load.Config{
		Target: e.Target, Workload: *w.plan.Workload, Data: w.inputs.workload, Load: w.loads[m.Load], Cache: w.cacheBefore(m.Load), Probes: e.probes,
		Record: func(requests []events.Request) (err error) {
			latest, err = w.record.requests(events.RequestsRecorded{Load: m.Load, Requests: requests}, latest)
			return err
		},
	})
	if m.Metrics, m.Notes, m.Calibration = result.Metrics, result.Notes, result.Calibration; err != nil {
		// If the real cause is a dead server or a failed write, the caller's next steps find that out.
		m.Metrics = outside.Invalid("load_failed", err.Error())
	} else {
		m.Jobs, m.Samples = result.Tally.Jobs(), reading.Samples()
	}
	return latest
}

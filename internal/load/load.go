// Package load measures an OpenAI-compatible server under a workload.
//
// Each request leaves a record of when it was due, when it was sent and when
// each piece of text arrived, along with how much of that was the client's own
// delay. The metrics are a pure function of those records. Memory does not grow
// with a reply's length, and only slightly with the number of requests.
package load

import (
	"context"
	"net"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/load/metrics"
	"gainsay/internal/load/openai"
	"gainsay/internal/load/workload"
)

// Config describes one measurement.
type Config struct {
	// Target is the server. Without a model, the first that it lists is used.
	Target   openai.Target
	Workload events.Workload
	// Data is the blob that workload.Prepare returned.
	Data []byte
	Load events.Load
	// Cache says what the server's prefix cache may hold of the workload already.
	Cache CacheState
	// Probes, if set, spares the server the probes that an earlier load has sent it.
	Probes *workload.Probes
	// MaxInFlight, if set, ends an open loop early: no more requests start once so many are due and unanswered.
	MaxInFlight int
	// Record, if set, gets the measured requests in batches, about once a second and never two at once.
	// Each batch is its own to keep, and is under 512 KiB as JSON. An error from it ends the run.
	Record func([]events.Request) error
	// Measuring, if set, is called after the warm-up. The requests' times count from its return.
	Measuring func()

	// dial replaces the network in tests.
	dial func(context.Context) (net.Conn, error)
}

// Result is a finished measurement.
type Result struct {
	// Metrics is what metrics.Compute gives for the recorded requests.
	Metrics events.Metrics
	// Tally has the distributions behind Metrics.
	Tally *metrics.Tally
	// Model is the one that the requests named.
	Model string
	// Notes says where prompts differ from what the workload asked for.
	Notes []string
	// Calibration is how the server counts prompts, or nil if it does not.
	Calibration *events.Calibration
	// GaveUp is why the run stopped early, with a hint, or nil. Metrics is then invalid.
	GaveUp error
}

// Run warms the server up and then measures it. Failed requests make the metrics invalid but are not an error. Run stops
// early once it is clear that no request will succeed. If that happens before the measurement, it records one failed request
// to show why.
func Run(ctx context.Context, cfg Config) (Result, error) {
	if err := check(cfg.Load); err != nil {
		return Result{}, err
	}
	s, err := newSender(ctx, cfg)
	if err != nil {
		return Result{}, err
	}
	defer s.client.Close()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	rec := startRecorder(cfg.Workload.Goodput, cfg.Record, cancel)
	result := Result{Tally: rec.tally, Model: s.target.Model}
	result.Notes, err = run(ctx, cfg, s, rec)
	if recordErr := rec.close(); recordErr != nil {
		return Result{}, errors.Wrap(recordErr, "recording requests")
	}
	var fatal *failure
	cutOff := errors.Is(err, errCutOff)
	if errors.As(err, &fatal) {
		result.GaveUp = fatal.explain(cfg)
	} else if err != nil && !cutOff {
		return Result{}, err
	}
	result.Metrics, result.Calibration = rec.tally.Metrics(), s.counting
	// The last request may have finished just as the time ran out.
	if m := result.Metrics; cutOff && *m.Completed+*m.Failed < *cfg.Load.Requests {
		result.Metrics = cutOffMetrics(cfg.Load, m)
	}
	return result, nil
}

// Probe sends a server the few one-token requests of [workload.Probe], and measures nothing.
func Probe(ctx context.Context, cfg Config, tokens int) (*events.Calibration, *events.Probe, error) {
	cfg.Load = events.Load{Concurrency: 1}
	s, err := newSender(ctx, cfg)
	if err != nil {
		return nil, nil, err
	}
	defer s.client.Close()
	calibration, probe := workload.Probe(ctx, s.countTokens, tokens)
	return calibration, probe, context.Cause(ctx)
}

func run(ctx context.Context, cfg Config, s *sender, rec *recorder) (notes []string, err error) {
	source, err := cfg.Probes.Open(ctx, cfg.Workload, cfg.Data, cfg.Load, s.countTokens)
	if err == nil {
		s.source, s.counting = source, source.Calibration()
		source.Isolate(func() workload.Isolation { return s.isolation(ctx, cfg) })
		notes = source.Notes
		err = warmUp(s, source, cfg.Load).run(ctx)
	}
	var fatal *failure
	if errors.As(err, &fatal) {
		// The failure is recorded as a request, so that the log shows why nothing was measured.
		rec.add(events.Request{Gaps: []time.Duration{}, End: fatal.took, Error: &fatal.message})
	}
	if err != nil {
		return notes, err
	}
	return notes, measurement(s, source, cfg, rec).run(ctx)
}

func check(l events.Load) error {
	switch {
	case (l.Requests == nil) == (l.Duration == nil):
		return badinput.Errorf("", "a load needs either a number of requests or a duration")
	case l.Requests != nil && *l.Requests < 1, l.Duration != nil && *l.Duration <= 0:
		return badinput.Errorf("", "a load's size must be above zero")
	case l.Concurrency < 1:
		return badinput.Errorf("", "a load's concurrency must be at least 1")
	case l.Rate != nil && !(*l.Rate > 0):
		return badinput.Errorf("", "a load's rate must be above zero")
	}
	return nil
}

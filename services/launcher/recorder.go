package launcher

import (
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/base/secret"
	"gainsay/internal/launch/gpuenv"
	"gainsay/internal/machine/host"
)

// recorder writes the events of one trial. It numbers them, links each to its
// cause, and removes secrets from any text that a server or program supplied.
type recorder struct {
	// journal is nil for a replica other than the first, whose launch is not recorded.
	journal *journal
	// held, unless it is nil, takes a load's records in place of the journal.
	held    *heldLoad
	secrets secrets
	meter   *host.Meter
	// trial is the trial's index in the attempt that request asked for.
	trial   int
	request events.Ref
	// pinned are the GPUs that the trial is confined to, and sampled those whose usage is recorded.
	pinned, sampled []host.Device

	// latest is the claim, trial.started, trial.ready or trial.ended, whichever came last.
	latest events.Ref
	// began is zero until trial.started has been recorded.
	began   time.Time
	cpuIdle func() *float64
	// gpuUsage stops the sampling of GPUs, and is nil until trial.ready.
	gpuUsage func() []events.GPUUsage
}

// started records what is about to run, and starts the trial's clock.
func (r *recorder) started(c command, port *int, container *events.ContainerStarted) (err error) {
	if r.journal == nil {
		return nil
	}
	started := &events.TrialStarted{Trial: r.trial, Argv: append([]string{}, c.argv...), Env: map[string]string{}, Port: port, GPUs: gpuIDs(r.pinned), Container: container}
	for name, value := range c.env {
		if len(r.pinned) == 0 || !gpuenv.ChoosesOrRenumbers(name) {
			started.Env[name] = value
		}
	}
	r.latest, err = r.journal.record(started, r.request, r.latest)
	r.began, r.cpuIdle = time.Now(), host.WatchIdle()
	return err
}

func (r *recorder) elapsed() time.Duration { return time.Since(r.began) }

// ready records that measuring is about to begin, and starts to sample the CPU and GPUs.
func (r *recorder) ready(ready events.TrialReady) (err error) {
	if r.journal == nil {
		return nil
	}
	ready.Trial = r.trial
	r.secrets.scrubEach(secret.Scrub, &ready.Model.Name, ready.EngineVersion, ready.Model.Path)
	r.latest, err = r.journal.record(&ready, r.latest)
	r.cpuIdle = host.WatchIdle()
	if !r.wasReady() {
		r.gpuUsage = r.meter.Watch(r.sampled)
	}
	return err
}

func (r *recorder) wasReady() bool { return r.gpuUsage != nil }

// requests records one batch of a load's requests.
func (r *recorder) requests(batch events.RequestsRecorded, cause events.Ref) (events.Ref, error) {
	if r.held != nil {
		batch.Requests = slices.Clone(batch.Requests)
		r.held.batches = append(r.held.batches, batch)
		return cause, nil
	}
	batch.Trial, batch.Requests = r.trial, slices.Clone(batch.Requests)
	for i, request := range batch.Requests {
		if request.Error != nil {
			batch.Requests[i].Error = new(r.secrets.scrub(*request.Error))
		}
	}
	return r.journal.record(&batch, cause)
}

func (r *recorder) measured(m *events.LoadMeasured, cause events.Ref) error {
	if r.held != nil {
		r.held.measured = m
		return nil
	}
	m.Trial = r.trial
	for i, problem := range m.Metrics.Problems {
		m.Metrics.Problems[i] = printable(r.secrets.scrub(problem))
	}
	secret.ScrubFields(&m.Notes, r.secrets)
	if m.Quality != nil {
		m.Quality.Detail = printable(r.secrets.scrub(m.Quality.Detail))
	}
	_, err := r.journal.record(m, cause)
	return err
}

// heldLoad is the records of a load that have yet to be written.
type heldLoad struct {
	batches  []events.RequestsRecorded
	measured *events.LoadMeasured
}

// release writes a load that was held.
func (r *recorder) release(held *heldLoad) (err error) {
	cause := r.latest
	for _, batch := range held.batches {
		if cause, err = r.requests(batch, cause); err != nil {
			return err
		}
	}
	return r.measured(held.measured, cause)
}

func (r *recorder) answered(answer events.ItemAnswered) error {
	answer.Trial = r.trial
	for _, try := range answer.Tries {
		r.secrets.scrubEach(secret.ScrubReply, try.Text, try.Reasoning)
		r.secrets.scrubEach(secret.Scrub, try.FinishReason, try.Error)
	}
	_, err := r.journal.record(&answer, r.latest)
	return err
}

func (r *recorder) replied(reply events.ReplyRecorded) error {
	reply.Trial = r.trial
	r.secrets.scrubReply(&reply)
	_, err := r.journal.record(&reply, r.latest)
	return err
}

// ended records the trial's end, after its start if it failed before that was recorded.
// It makes failed safe to store and to show. A write that fails here stops the attempt.
func (r *recorder) ended(spec events.Launch, failed *events.Failure, out *output) {
	if r.began.IsZero() {
		_ = r.started(command{argv: spec.Argv, env: spec.Env}, nil, nil)
	}
	ended := &events.TrialEnded{Trial: r.trial, Duration: r.elapsed(), Failure: failed, CPUIdlePct: r.cpuIdle()}
	if r.wasReady() {
		ended.GPUs = r.gpuUsage()
	}
	if failed != nil {
		failed.Detail = printable(r.secrets.scrub(failed.Detail))
	}
	ended.Stdout, ended.Stderr = r.journal.storeOutput(out)
	r.latest, _ = r.journal.record(ended, r.latest)
}

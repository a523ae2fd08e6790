package load

import (
	"context"
	"math"
	"sync"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/load/workload"
)

const (
	// openLoopAhead is the most jobs that an open loop builds before they are due.
	openLoopAhead = 128
	// conclusiveWarmUp is how many warm-up requests must be refused as too long before concluding that no prompt fits. Fewer
	// might have hit the only long ones.
	conclusiveWarmUp = 4
	// closeIdleEvery is how often idle connections are closed while the last requests finish.
	closeIdleEvery = 100 * time.Millisecond
)

// phase is the warm-up or the measurement. It runs jobs with at most slots of them at once.
type phase struct {
	*sender
	job func(index int) workload.Job
	// due gives the next job's arrival time. It is nil in a closed loop, where a job is due when a slot is free.
	due   func(workload.Job) time.Duration
	dueBy events.DueBy
	slots int
	// uncapped says that a job starts when it is due, however many are running.
	uncapped bool
	// requests or duration ends the phase. The other is unlimited.
	requests int
	duration time.Duration
	// cutOffAfter, if set, ends the phase that long after its first request left. cutOff is its timer.
	cutOffAfter time.Duration
	cutOff      *time.Timer
	// overloaded, if set, says whether to start no more jobs, given how late the next one is.
	overloaded func(late time.Duration) bool
	// keep takes each record, and is nil in the warm-up.
	keep func(events.Request)
	// begins, if set, is called at the origin.
	begins func()

	origin time.Duration // on the client's clock; every other time counts from it
	abort  context.CancelCauseFunc
	// starting is cancelled once no more requests may be started.
	starting context.Context
	failures failureCounter
}

func warmUp(s *sender, source *workload.Source, l events.Load) *phase {
	job := func(i int) workload.Job { return source.Warmup(l.Seed, i) }
	return &phase{sender: s, job: job, slots: l.Concurrency, requests: l.WarmupRequests, duration: farFuture}
}

func measurement(s *sender, source *workload.Source, cfg Config, rec *recorder) *phase {
	l := cfg.Load
	round := ptr.Or(l.Round, events.Round{ArrivalSeed: l.Seed})
	job := func(i int) workload.Job {
		job := source.Job(l.Seed, round.FirstJob+i)
		job.Number = i
		return job
	}
	p := &phase{sender: s, job: job, slots: l.Concurrency, requests: math.MaxInt, duration: farFuture, keep: rec.add, begins: cfg.Measuring}
	known := 0
	if l.Requests != nil {
		p.requests, known, p.cutOffAfter = *l.Requests, *l.Requests, ptr.Value(l.CutOffAfter)
	} else {
		p.duration = *l.Duration
	}
	if l.Rate != nil {
		next := arrivals(cfg.Workload, *l.Rate, round.ArrivalSeed, known)
		p.dueBy, p.due = events.DueByRate, func(workload.Job) time.Duration { return next() }
		if cfg.MaxInFlight > 0 {
			p.overloaded = func(late time.Duration) bool {
				// Under a cap on concurrency, those that came due meanwhile wait in the client.
				return p.failures.inFlight()+int(late.Seconds()**l.Rate) >= cfg.MaxInFlight
			}
		}
	} else if source.Timed {
		p.dueBy, p.due = events.DueByTrace, func(j workload.Job) time.Duration { return j.At }
	}
	p.uncapped = l.Uncapped && p.due != nil
	return p
}

func (p *phase) now() time.Duration { return p.client.Now() - p.origin }

// queued is a job whose first request, if it starts with one, has been built ahead of time.
type queued struct {
	job   workload.Job
	first *prepared
}

// run returns a *failure when it gave up on the server, and the cause when ctx ends.
func (p *phase) run(ctx context.Context) error {
	if p.requests <= 0 {
		return nil
	}
	ctx, p.abort = context.WithCancelCause(ctx)
	defer p.abort(nil)
	p.slots = min(p.slots, p.requests)
	// A closed loop fills every slot at once. In an open loop the slots are only a cap, which may never be reached.
	ahead, connections := p.slots, p.slots
	if p.due != nil {
		ahead, connections = min(p.slots, openLoopAhead), 1
	}
	if p.uncapped {
		ahead = openLoopAhead
	}

	var running sync.WaitGroup
	building, stopBuilding := context.WithCancel(ctx)
	jobs, primed := make(chan queued, ahead), make(chan struct{})
	running.Go(func() { p.build(building, jobs, primed) })
	<-primed
	p.client.Connect(ctx, connections)

	if p.begins != nil {
		p.begins()
	}
	var stopStarting context.CancelFunc
	p.origin = p.client.Now()
	p.starting, stopStarting = context.WithTimeout(ctx, p.duration)
	defer stopStarting()
	p.dispatch(ctx, jobs, &running)
	stopBuilding()
	p.drain(&running)
	if p.cutOff != nil {
		p.cutOff.Stop()
	}

	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	f := p.failures.fatal()
	briefWarmUp := p.keep == nil && p.requests < conclusiveWarmUp
	if f == nil || briefWarmUp && f.tooLong() {
		return nil
	}
	return f
}

// build prepares jobs in advance, so that a free slot never waits for a prompt to be generated. It closes primed once the
// channel is full.
func (p *phase) build(ctx context.Context, jobs chan<- queued, primed chan<- struct{}) {
	prime := sync.OnceFunc(func() { close(primed) })
	defer prime()
	defer close(jobs)
	for i, left := 0, p.requests; left > 0 && ctx.Err() == nil; i++ {
		q := queued{job: p.job(i)}
		if q.job.Requests() > left {
			q.job = truncate(q.job, left)
		}
		left -= q.job.Requests()
		if steps := q.job.Steps; len(steps) > 0 && len(steps[0].Subagents) == 0 {
			q.first = p.prepare(steps[0].Request())
		}
		select {
		case jobs <- q:
		case <-ctx.Done():
		}
		if i+1 == cap(jobs) {
			prime()
		}
	}
}

// dispatch starts jobs in order, each once it is due and a slot is free.
func (p *phase) dispatch(ctx context.Context, jobs <-chan queued, running *sync.WaitGroup) {
	// Each value in the channel is a free slot, given as the time at which it became free.
	free := make(chan time.Duration, p.slots)
	for range p.slots {
		free <- 0
	}
	retired := 0
	for q := range jobs {
		t := schedule{by: p.dueBy}
		if p.due != nil {
			if t.due = p.due(q.job); !p.sleepUntil(t.due) || p.overloaded != nil && p.overloaded(p.now()-t.due) {
				return
			}
		}
		if p.uncapped {
			t.ready = t.due
			running.Go(func() { p.perform(ctx, q.job, q.first, t) })
			continue
		}
		for {
			select {
			case t.ready = <-free:
			case <-p.starting.Done():
				return
			}
			if t.ready < p.duration {
				break
			}
			// This slot's last job has a think time that runs past the end of the phase.
			if retired++; retired == p.slots {
				return
			}
		}
		if p.due == nil {
			t.due = t.ready
		}
		t.ready = max(t.ready, t.due)
		running.Go(func() { free <- p.perform(ctx, q.job, q.first, t) })
	}
}

// drain waits for the last jobs, and meanwhile closes the connections that are no longer needed.
func (p *phase) drain(running *sync.WaitGroup) {
	done := make(chan struct{})
	go func() {
		running.Wait()
		close(done)
	}()
	ticker := time.NewTicker(closeIdleEvery)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return
		case <-ticker.C:
			p.client.CloseIdle()
		}
	}
}

// sleepUntil waits until the given time, and reports whether a request may still start then.
func (p *phase) sleepUntil(at time.Duration) bool {
	if at >= p.duration {
		return false
	}
	if wait := at - p.now(); wait > 0 {
		timer := time.NewTimer(wait)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-p.starting.Done():
		}
	}
	return p.starting.Err() == nil
}

package load

import (
	"context"
	"slices"
	"sync"
	"time"

	"gainsay/events"
	"gainsay/internal/load/workload"
)

// schedule holds when a request was due and the earliest time at which it could be sent. They differ if it had to wait for a
// free slot.
type schedule struct {
	due, ready time.Duration
	by         events.DueBy
}

// perform runs a job's steps and returns when the last one ended. first is its first request, or nil if that is not built
// yet.
func (p *phase) perform(ctx context.Context, job workload.Job, first *prepared, t schedule) time.Duration {
	var background []func() time.Duration
	end := t.ready
	for _, step := range job.Steps {
		t = schedule{t.due + step.Think, t.ready + step.Think, t.by}
		request := first
		first = nil
		if request == nil && len(step.Subagents) == 0 && t.ready < p.duration {
			request = p.prepare(step.Request()) // built before the think time, so that it adds no delay
		}
		if !p.sleepUntil(t.ready) {
			end = max(end, t.ready)
			break
		}
		switch {
		case request != nil:
			end = p.request(ctx, job.Number, request, t)
		case step.Background:
			background = append(background, p.spawn(ctx, job.Number, step.Subagents, t))
			end = t.ready
		default:
			end = p.spawn(ctx, job.Number, step.Subagents, t)()
		}
		t.due, t.ready = end, end
		if t.by != "" {
			t.by = events.DueByTrace
		}
	}
	for _, wait := range background {
		end = max(end, wait())
	}
	return end
}

// spawn starts jobs together. The function that it returns waits for them and gives the time when the last one ended.
func (p *phase) spawn(ctx context.Context, number int, jobs []workload.Job, t schedule) (wait func() time.Duration) {
	var running sync.WaitGroup
	ends := make([]time.Duration, len(jobs))
	for i, job := range jobs {
		job.Number = number
		running.Go(func() { ends[i] = p.perform(ctx, job, nil, t) })
	}
	return func() time.Duration {
		running.Wait()
		return slices.Max(ends)
	}
}

// request sends one request, keeps its record, and returns when the server was finished with it.
func (p *phase) request(ctx context.Context, job int, request *prepared, t schedule) time.Duration {
	index := p.failures.start()
	if index == 0 {
		p.startCutOffTimer()
	}
	out := p.send(ctx, request)
	end := out.Over - p.origin
	if ctx.Err() != nil {
		return end // cut short by us, which says nothing about the server
	}
	r, f := p.record(request, &out, p.origin)
	r.Index, r.Scheduled, r.DueBy, r.SendLag = index, t.due, t.by, r.Sent-t.ready
	if r.Seen != nil {
		r.Seen.Job = job
	}
	if p.keep != nil {
		p.keep(r)
	}
	if p.failures.end(f) {
		p.abort(f)
	}
	return end
}

// truncate keeps a job's first n requests, so that a count of requests means the same prompts on every run.
func truncate(job workload.Job, n int) workload.Job {
	kept := workload.Job{Number: job.Number, At: job.At}
	for _, step := range job.Steps {
		if n == 0 {
			break
		}
		subagents := step.Subagents
		step.Subagents = nil
		if len(subagents) == 0 {
			n--
		}
		for _, sub := range subagents {
			if n > 0 {
				sub = truncate(sub, n)
				step.Subagents = append(step.Subagents, sub)
				n -= sub.Requests()
			}
		}
		kept.Steps = append(kept.Steps, step)
	}
	return kept
}

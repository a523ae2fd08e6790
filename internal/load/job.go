package load

import (
	"context"
	"slices"
	"sync"
	"time"

	"gainsay/internal/load/workload"
)

// turn is when a request was due, and when it first could have been sent. They differ when it waited for a slot.
type turn struct{ due, ready time.Duration }

// perform runs a job's steps, and returns when the last was over. first is its first request, if that has been built.
func (p *phase) perform(ctx context.Context, job workload.Job, first *prepared, t turn) time.Duration {
	var background []func() time.Duration
	over := t.ready
	for _, step := range job.Steps {
		t = turn{t.due + step.Think, t.ready + step.Think}
		request := first
		first = nil
		if request == nil && len(step.Subagents) == 0 && t.ready < p.duration {
			request = p.prepare(step.Request()) // within the pause, if there is one
		}
		if !p.sleepUntil(t.ready) {
			over = max(over, t.ready)
			break
		}
		switch {
		case request != nil:
			over = p.request(ctx, request, t)
		case step.Background:
			background = append(background, p.spawn(ctx, step.Subagents, t))
			over = t.ready
		default:
			over = p.spawn(ctx, step.Subagents, t)()
		}
		t = turn{over, over}
	}
	for _, wait := range background {
		over = max(over, wait())
	}
	return over
}

// spawn starts jobs together, and returns a function that waits for them and says when the last was over.
func (p *phase) spawn(ctx context.Context, jobs []workload.Job, t turn) (wait func() time.Duration) {
	var running sync.WaitGroup
	overs := make([]time.Duration, len(jobs))
	for i, job := range jobs {
		running.Go(func() { overs[i] = p.perform(ctx, job, nil, t) })
	}
	return func() time.Duration {
		running.Wait()
		return slices.Max(overs)
	}
}

// request sends one request, keeps its record, and returns when the server was finished with it.
func (p *phase) request(ctx context.Context, request *prepared, t turn) time.Duration {
	index := p.patience.start()
	out := p.send(ctx, request)
	over := out.Over - p.origin
	if ctx.Err() != nil {
		return over // cut short by us, which says nothing about the server
	}
	r, f := p.record(request, &out, p.origin)
	r.Index, r.Scheduled, r.SendLag = index, t.due, r.Sent-t.ready
	if p.keep != nil {
		p.keep(r)
	}
	if p.patience.end(f) {
		p.abort(f)
	}
	return over
}

// truncate keeps a job's first n requests, so that a count of requests means the same prompts on every run.
func truncate(job workload.Job, n int) workload.Job {
	kept := workload.Job{At: job.At}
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

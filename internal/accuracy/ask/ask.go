// Package ask sends a task's questions to an OpenAI-compatible server, and reports each answer with all its tries. It grades
// nothing.
//
// When the server goes away or the context ends, the open questions get no answer at all, not an errored one. So they stay
// missing and can be asked again.
package ask

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"

	"gainsay/events"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/load/openai"
)

// ErrGone marks the error of a run whose server stopped answering.
var ErrGone = errors.New("the server is gone")

const (
	// maxTries allows an empty or errored reply two retries.
	maxTries       = 3
	defaultTimeout = 10 * time.Minute
	// retryDelay is the wait after a question's first error. It doubles after the second.
	retryDelay = 100 * time.Millisecond
	// After maxErrorsWithDelay errored answers in a row, waiting is evidently no help, so retries follow at once.
	maxErrorsWithDelay = 3
	// aliveTimeout is how long a server gets to show that it is still there.
	aliveTimeout = 10 * time.Second
)

// Config says which questions of an evaluation to ask, and where.
type Config struct {
	Target openai.Target
	Spec   events.Accuracy
	Task   task.Task
	// Ranges holds the questions to ask, with both ends included.
	Ranges []events.Range
	// Thinks says that the model is known to think before it answers.
	Thinks bool
	// Record is called for one answer at a time, with Trial left at 0. The
	// answer counts once it returns, and an error ends the run.
	Record func(events.ItemAnswered) error
}

// Run asks the questions, Spec.Concurrency at a time. It returns nil once each
// has been recorded. Otherwise it returns Record's error, one marked [ErrGone],
// or the context's, and records nothing after that point.
func Run(ctx context.Context, c Config) error {
	questions := c.Task.Len() * max(c.Spec.Repeats, 1)
	for _, r := range c.Ranges {
		if r.Min < 0 || r.Max >= questions {
			return errors.Newf("cannot ask questions %d to %d of a sitting that has %d", r.Min, r.Max, questions)
		}
	}
	a := &asker{Config: c}
	a.thinking.Thinks.Store(c.Thinks)
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(max(c.Spec.Concurrency, 1))
	for _, r := range c.Ranges {
		for q := r.Min; q <= r.Max && running.Err() == nil; q++ {
			group.Go(func() error { return a.answer(running, q) })
		}
	}
	err := group.Wait()
	return cmp.Or(a.recordErr, err, ctx.Err())
}

type asker struct {
	Config
	// erroredInARow counts the errored answers since the last good one.
	erroredInARow atomic.Int64
	// chatOnly is set once the server has shown that it lacks /v1/completions.
	chatOnly atomic.Bool
	// method is the way of scoring continuations that has worked, or nil.
	method   atomic.Pointer[method]
	slots    slots
	thinking task.ThinkingParser

	recording sync.Mutex
	// recordErr is Record's error. Once an answer has been lost, no later one is recorded.
	recordErr error
}

func (a *asker) answer(ctx context.Context, q int) error {
	item := q % a.Task.Len()
	tries, err := a.tries(ctx, a.Task.Question(item))
	if err != nil {
		return err
	}
	a.recording.Lock()
	defer a.recording.Unlock()
	if err := cmp.Or(a.recordErr, ctx.Err()); err != nil {
		return err
	}
	err = a.Record(events.ItemAnswered{Question: q, ItemID: a.Task.ID(item), Tries: clip(tries)})
	a.recordErr = errors.Wrapf(err, "recording the answer to question %d", q)
	return a.recordErr
}

// tries asks until there is a reply to grade or no try is left.
func (a *asker) tries(ctx context.Context, q task.Question) ([]events.Reply, error) {
	var tries []events.Reply
	for {
		reply, failure := a.try(ctx, q)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		tries = append(tries, reply)
		status, _ := task.Unanswered(reply)
		switch {
		case status == events.Empty && len(tries) < maxTries:
			continue
		case failure == nil:
			a.erroredInARow.Store(0)
			return tries, nil
		case len(tries) == maxTries:
			a.erroredInARow.Add(1)
			return tries, a.checkAlive(ctx, failure)
		case a.erroredInARow.Load() < maxErrorsWithDelay:
			select {
			case <-time.After(retryDelay << (len(tries) - 1)):
			case <-ctx.Done():
			}
		}
	}
}

// try asks once. A failure is both returned and written in the reply.
func (a *asker) try(ctx context.Context, q task.Question) (reply events.Reply, failure error) {
	timeout := cmp.Or(a.Spec.RequestTimeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	start := time.Now()
	if q.Form == task.Likelihood {
		reply.LogProbs, failure = a.likelihoods(ctx, q)
	} else {
		reply, failure = a.generate(ctx, q)
	}
	reply.Duration = time.Since(start)
	if failure != nil && ctx.Err() != nil {
		failure = errors.Newf("no reply within %s", timeout)
	}
	if failure != nil {
		reply.Error = new(failure.Error())
	}
	return reply, failure
}

// checkAlive distinguishes a failed question from a server that has gone away, for which it returns [ErrGone]. Any HTTP
// status shows that the server is alive.
func (a *asker) checkAlive(ctx context.Context, failure error) error {
	if openai.Status(failure) != 0 {
		return nil
	}
	probe, cancel := context.WithTimeout(ctx, aliveTimeout)
	defer cancel()
	if err := a.Target.Get(probe, "/v1/models", nil); err == nil || openai.Status(err) != 0 {
		return nil
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrGone, failure))
}

// Package ask puts a task's questions to an OpenAI-compatible server and hands
// over each answer with every try that led to it. It grades nothing.
//
// An answer describes the server's reply and never its absence: when the
// server goes away or the context ends, the questions still open get no answer
// at all, so that they stay missing and can be asked again.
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
	// pause is the wait after a question's first error. It doubles after the second.
	pause = 100 * time.Millisecond
	// patience is the number of errored answers in a row after which waiting is
	// taken not to help, and retries no longer pause.
	patience = 3
	// aliveTimeout is how long a server gets to show that it is still there.
	aliveTimeout = 10 * time.Second
)

// Config describes part of one sitting.
type Config struct {
	Target openai.Target
	Spec   events.Accuracy
	Task   task.Task
	// Ranges holds the questions to ask, with both ends included.
	Ranges []events.Range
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
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(max(c.Spec.Concurrency, 1))
	for _, r := range c.Ranges {
		for q := r.Min; q <= r.Max && running.Err() == nil; q++ {
			group.Go(func() error { return a.answer(running, q) })
		}
	}
	err := group.Wait()
	return cmp.Or(a.unrecorded, err, ctx.Err())
}

type asker struct {
	Config
	// erroredInARow counts the latest answers that all errored.
	erroredInARow atomic.Int64
	// chatOnly is set once the server has shown that it lacks /v1/completions.
	chatOnly atomic.Bool
	// method is the way of scoring continuations that has worked, or nil.
	method atomic.Pointer[method]
	slots  slots

	recording sync.Mutex
	// unrecorded is Record's error. No answer may follow one that was lost.
	unrecorded error
}

func (a *asker) answer(ctx context.Context, q int) error {
	item := q % a.Task.Len()
	tries, err := a.tries(ctx, a.Task.Question(item))
	if err != nil {
		return err
	}
	a.recording.Lock()
	defer a.recording.Unlock()
	if err := cmp.Or(a.unrecorded, ctx.Err()); err != nil {
		return err
	}
	err = a.Record(events.ItemAnswered{Question: q, ItemID: a.Task.ID(item), Tries: clip(tries)})
	a.unrecorded = errors.Wrapf(err, "recording the answer to question %d", q)
	return a.unrecorded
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
		case a.erroredInARow.Load() < patience:
			select {
			case <-time.After(pause << (len(tries) - 1)):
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

// checkAlive tells a question that the server failed from a server that is no
// longer there. Any HTTP status is a sign of life.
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

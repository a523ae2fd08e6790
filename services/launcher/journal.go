package launcher

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
)

// finalWriteTimeout is how long a write may still take once the attempt has been stopped.
const finalWriteTimeout = 5 * time.Second

// journal appends to one attempt's chain of events. It is safe for concurrent use.
//
// The first write that fails stops the attempt, and every later write returns the same
// error. So a caller that has nothing to undo may ignore an error.
type journal struct {
	log   *eventlog.Log
	chain events.Chain
	// lifetime is the attempt's context, and abort ends it.
	lifetime context.Context
	abort    context.CancelCauseFunc
	// timeout bounds a write. A launcher that is cut off for longer has lost its lease, so it stops and frees its GPUs.
	timeout time.Duration

	mu     sync.Mutex
	head   *events.Event
	wrote  time.Time
	broken error
}

// record appends one event, and returns once that is synced.
func (j *journal) record(data events.Payload, causes ...events.Ref) (events.Ref, error) {
	var ref events.Ref
	err := j.write(func(ctx context.Context) error {
		stored, err := j.log.Append(ctx, j.chain, j.head, events.Draft{Data: data, Causes: causes})
		if err != nil {
			return errors.Wrapf(err, "recording %s", events.TypeOf(data).Name)
		}
		j.head, j.wrote, ref = stored[0], time.Now(), stored[0].Ref()
		return nil
	})
	return ref, err
}

// store saves content as a blob, and returns nil if it is empty.
func (j *journal) store(content []byte) *events.Blob {
	if len(content) == 0 {
		return nil
	}
	var blob events.Blob
	_ = j.write(func(ctx context.Context) (err error) { // After an error, recording the event that cites the blob fails too.
		blob, err = j.log.PutBlob(ctx, bytes.NewReader(content))
		return errors.Wrap(err, "storing a program's output")
	})
	return &blob
}

func (j *journal) storeOutput(out *output) (stdout, stderr *events.Blob) {
	text := out.text()
	return j.store([]byte(text[1])), j.store([]byte(text[0]))
}

// write gives fn a context that outlasts the attempt's by a little, because the attempt's end must be recorded too.
func (j *journal) write(fn func(context.Context) error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.broken != nil {
		return j.broken
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(j.lifetime), j.timeout)
	defer cancel()
	defer context.AfterFunc(j.lifetime, func() { time.AfterFunc(finalWriteTimeout, cancel) })()
	if j.broken = fn(ctx); j.broken != nil {
		j.abort(j.broken)
	}
	return j.broken
}

// keepAlive renews the lease whenever a third of it passes with no write. No renewal is written once stop has returned.
func (j *journal) keepAlive(lease time.Duration, claim events.Ref) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for ctx.Err() == nil {
			j.mu.Lock()
			due := time.Until(j.wrote.Add(lease / 3))
			j.mu.Unlock()
			if due > 0 {
				sleep(ctx, due) // Something else may be written meanwhile, so the time is checked again.
			} else if _, err := j.record(&events.LeaseRenewed{}, claim); err != nil {
				return
			}
		}
	})
	return func() {
		cancel()
		renewing.Wait()
	}
}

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

// lastWords is how long a write may go on once the attempt has been stopped.
const lastWords = 5 * time.Second

// journal writes one attempt's chain. It is safe for concurrent use.
//
// Its first failure stops the attempt, and nothing is written after that. So a
// caller with nothing to undo may carry on: the next write gives the same error.
type journal struct {
	log   *eventlog.Log
	chain events.Chain
	// lifetime is the attempt's context, and abort ends it.
	lifetime context.Context
	abort    context.CancelCauseFunc
	// patience bounds a write. A launcher that is cut off for longer has lost its lease, and frees its devices.
	patience time.Duration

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

// store makes a blob of content, or returns nil when there is none.
func (j *journal) store(content []byte) *events.Blob {
	if len(content) == 0 {
		return nil
	}
	var blob events.Blob
	_ = j.write(func(ctx context.Context) (err error) { // The event that cites the blob fails too.
		blob, err = j.log.PutBlob(ctx, bytes.NewReader(content))
		return errors.Wrap(err, "storing a program's output")
	})
	return &blob
}

// write outlives the attempt by a little, since its end must be recorded too.
func (j *journal) write(fn func(context.Context) error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.broken != nil {
		return j.broken
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(j.lifetime), j.patience)
	defer cancel()
	defer context.AfterFunc(j.lifetime, func() { time.AfterFunc(lastWords, cancel) })()
	if j.broken = fn(ctx); j.broken != nil {
		j.abort(j.broken)
	}
	return j.broken
}

// keepAlive renews the lease whenever a third of it passes in silence. No
// renewal is written after the function that it returns has returned.
func (j *journal) keepAlive(lease time.Duration, claim events.Ref) (stop func()) {
	quit := make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			j.mu.Lock()
			due := time.Until(j.wrote.Add(lease / 3))
			j.mu.Unlock()
			select {
			case <-quit:
				return
			case <-time.After(due):
			}
			if due > 0 {
				continue // Something else may have been written meanwhile.
			}
			if _, err := j.record(&events.LeaseRenewed{}, claim); err != nil {
				return
			}
		}
	})
	return func() {
		close(quit)
		renewing.Wait()
	}
}

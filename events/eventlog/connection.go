package eventlog

import (
	"context"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"
)

const (
	// patience is how long a call goes on trying while the server is away.
	patience = 30 * time.Second
	// firstTimeout bounds a first try, and doubles with each that runs out. It is short
	// because a cluster that is electing a leader is silent. A lost connection ends a try at once.
	firstTimeout = 2 * time.Second
	// longestPause is the most that passes between two tries.
	longestPause = 250 * time.Millisecond
)

// An epoch lasts until the connection next goes down or comes up.
type epoch struct {
	ctx context.Context
	end context.CancelFunc
	// leaving lets one of the calls that are stuck together change the server.
	leaving sync.Once
}

func newEpoch() *epoch {
	ctx, end := context.WithCancel(context.Background())
	return &epoch{ctx: ctx, end: end}
}

// bound returns a context that also ends at the deadline, or with the epoch.
func (e *epoch) bound(ctx context.Context, deadline time.Time) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	stop := context.AfterFunc(e.ctx, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// link follows the state of the connection. The client library lets a request
// whose server has gone wait out its timeout; with epochs it is sent again at once.
type link struct {
	stop, stopped chan struct{}

	mu     sync.Mutex
	now    *epoch
	closed bool
}

func newLink(nc *nats.Conn) *link {
	k := &link{stop: make(chan struct{}), stopped: make(chan struct{}), now: newEpoch()}
	changes := nc.StatusChanged(nats.CONNECTED, nats.RECONNECTING, nats.CLOSED)
	go func() {
		defer close(k.stopped)
		defer nc.RemoveStatusListener(changes)
		for {
			select {
			case <-changes:
				k.turn()
			case <-k.stop:
				k.turn()
				return
			}
		}
	}()
	return k
}

func (k *link) turn() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.now.end()
	k.now = newEpoch()
}

func (k *link) current() (*epoch, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed {
		return nil, errClosed
	}
	return k.now, nil
}

// close reports whether the link was open.
func (k *link) close() bool {
	k.mu.Lock()
	wasOpen := !k.closed
	k.closed = true
	k.mu.Unlock()
	if wasOpen {
		close(k.stop)
		<-k.stopped
	}
	return wasOpen
}

// do is retry, on a server whose streams have been checked since the last reconnect.
func (l *Log) do(ctx context.Context, op func(context.Context) error) error {
	return l.retry(ctx, func(ctx context.Context, now *epoch) error {
		if err := l.verifyOnce(ctx, now); err != nil {
			return err
		}
		return op(ctx)
	})
}

// retry runs op, which must be safe to repeat, until it succeeds or fails for good.
func (l *Log) retry(ctx context.Context, op func(context.Context, *epoch) error) error {
	deadline, timeout := time.Now().Add(patience), firstTimeout
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		now, err := l.link.current()
		if err != nil {
			return err
		}
		if err := errors.CombineErrors(l.knownDamage(""), ctx.Err()); err != nil {
			return err
		}
		try, cancel := now.bound(ctx, time.Now().Add(timeout))
		err = op(try, now)
		cancel()
		if err == nil || !transient(err) {
			return explainLimit(err)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			timeout = min(2*timeout, patience)
			if timeout > 2*firstTimeout {
				l.tryAnotherServer(now)
			}
		}
		if l.config.Fault != nil {
			if fault := l.config.Fault(); fault != nil {
				return l.remember("", fault)
			}
		}
		if !l.config.Wait && time.Now().After(deadline) {
			// The cause is flattened, or a try's timeout would pass for the caller's own.
			return errors.WithHint(errors.Newf("the store has not answered for %s: %s", patience, err.Error()),
				"Check that its server is running, that its disk has room, and that no gainsay process that uses it is suspended.")
		}
		select {
		case <-time.After(pause):
		case <-now.ctx.Done():
		case <-ctx.Done():
		}
	}
}

// tryAnotherServer leaves a server that keeps the connection but does not
// answer, as one does that is cut off from the rest of its cluster.
func (l *Log) tryAnotherServer(now *epoch) {
	if now.ctx.Err() == nil && l.nc.IsConnected() && len(l.nc.Servers()) > 1 {
		now.leaving.Do(func() { _ = l.nc.ForceReconnect() }) // it fails only on a closed connection
	}
}

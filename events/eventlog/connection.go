package eventlog

import (
	"context"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"
)

const (
	// outageTimeout is how long a call keeps retrying while the server is unavailable.
	outageTimeout = 30 * time.Second
	// firstTimeout bounds the first try, and doubles after each try that times out. It is short because
	// a cluster does not answer while it elects a leader. A lost connection ends a try at once.
	firstTimeout = 2 * time.Second
	// longestPause is the most that passes between two tries.
	longestPause = 250 * time.Millisecond
)

// An epoch lasts until the connection next goes down or comes up, or the log is closed. The client library lets a
// request wait out its timeout even when its server has gone. Tying each request to an epoch lets it be resent at once.
type epoch struct {
	ctx context.Context
	end context.CancelFunc
	// leaving makes sure that only one of several stuck calls switches to another server.
	leaving sync.Once
}

func (l *Log) newEpoch() *epoch {
	ctx, end := context.WithCancel(l.open)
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

// followConnection starts a new epoch at each change of the connection's state, until the log is closed.
func (l *Log) followConnection() {
	l.epoch.Store(l.newEpoch())
	changes := l.nc.StatusChanged(nats.CONNECTED, nats.RECONNECTING, nats.CLOSED)
	l.following.Go(func() {
		defer l.nc.RemoveStatusListener(changes)
		for {
			select {
			case <-changes:
				l.epoch.Swap(l.newEpoch()).end()
			case <-l.open.Done():
				return
			}
		}
	})
}

// currentEpoch fails once the log is closed.
func (l *Log) currentEpoch() (*epoch, error) { return l.epoch.Load(), context.Cause(l.open) }

// do is retry, but first checks the streams for damage if that has not been done since the last reconnect.
func (l *Log) do(ctx context.Context, op func(context.Context) error) error {
	if l.snapshot != nil {
		return errors.CombineErrors(ctx.Err(), op(ctx))
	}
	return l.retry(ctx, func(ctx context.Context, now *epoch) error {
		if err := l.verifyOnce(ctx, now); err != nil {
			return err
		}
		return op(ctx)
	})
}

// retry runs op, which must be safe to repeat, until it succeeds or fails for good.
func (l *Log) retry(ctx context.Context, op func(context.Context, *epoch) error) error {
	deadline, timeout := time.Now().Add(outageTimeout), firstTimeout
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		now, err := l.currentEpoch()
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
			timeout = min(2*timeout, outageTimeout)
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
			// The cause is not wrapped, or callers would mistake a try's timeout for that of their own context.
			return errors.WithHint(errors.Newf("the store has not answered for %s: %s", outageTimeout, err.Error()),
				"Check that its server is running, that its disk has room, and that no gainsay process that uses it is suspended.")
		}
		select {
		case <-time.After(pause):
		case <-now.ctx.Done():
		case <-ctx.Done():
		}
	}
}

// tryAnotherServer leaves a server that keeps the connection open but does not
// answer, as happens when it is cut off from the rest of its cluster.
func (l *Log) tryAnotherServer(now *epoch) {
	if now.ctx.Err() == nil && l.nc.IsConnected() && len(l.nc.Servers()) > 1 {
		now.leaving.Do(func() { _ = l.nc.ForceReconnect() }) // it fails only on a closed connection
	}
}

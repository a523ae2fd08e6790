package eventlog

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
)

// doubtFor is longer than a cluster takes to depose a leader that is cut off, and shorter than a call's patience.
const doubtFor = 25 * time.Second

// doubt tells a log that has really shrunk from a stale answer. In a cluster, a
// leader that has been cut off goes on answering for some seconds, from a copy
// that lacks what its successor has acknowledged since.
type doubt struct {
	mu sync.Mutex
	// first and last are when the log began to look short, and when it last did.
	first, last time.Time
}

// persists records that the log looks short, and reports whether it has done so for long enough to be believed.
func (d *doubt) persists(now time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if now.Sub(d.last) > doubtFor/5 {
		d.first = now
	}
	d.last = now
	return now.Sub(d.first) >= doubtFor
}

// short is the error for a log that lacks something it had: damage, unless another try may still find it.
func (l *Log) short(format string, args ...any) error {
	alone := l.nc.IsConnected() && l.nc.ConnectedClusterName() == ""
	if alone || l.doubt.persists(time.Now()) {
		return damaged(format, args...)
	}
	return errors.Wrap(errTryAgain, fmt.Sprintf(format, args...))
}

// untilSure repeats a call that is made of several requests, for as long as it asks to be tried again.
func untilSure(ctx context.Context, call func() error) error {
	for {
		if err := call(); !errors.Is(err, errTryAgain) {
			return err
		}
		select {
		case <-time.After(longestPause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

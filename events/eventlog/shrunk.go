package eventlog

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
)

// shrunkTimeout is longer than a cluster takes to replace a leader that is cut off, and shorter than outageTimeout.
const shrunkTimeout = 25 * time.Second

// shrunkTimer tells a log that has really lost events from a stale answer. In a cluster,
// a leader that has been cut off goes on answering for some seconds, from a copy that
// lacks what the new leader has acknowledged since.
type shrunkTimer struct {
	mu sync.Mutex
	// first and last are when the log began to look short, and when it last did.
	first, last time.Time
}

// persists records that the log looks short, and reports whether it has done so for long enough to be believed.
func (d *shrunkTimer) persists(now time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if now.Sub(d.last) > shrunkTimeout/5 {
		d.first = now
	}
	d.last = now
	return now.Sub(d.first) >= shrunkTimeout
}

// short returns the error for a log that lacks something it once had. On a single server that is
// damage. In a cluster it asks for a retry, until the log has looked short for shrunkTimeout.
func (l *Log) short(format string, args ...any) error {
	singleServer := l.snapshot != nil || l.nc.IsConnected() && l.nc.ConnectedClusterName() == ""
	if singleServer || l.shrunk.persists(time.Now()) {
		return damaged(format, args...)
	}
	return errors.Wrap(errTryAgain, fmt.Sprintf(format, args...))
}

// untilConclusive repeats a call that is made of several requests, for as long as it returns errTryAgain.
func untilConclusive(ctx context.Context, call func() error) error {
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

package launcher

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/gofrs/flock"
)

const lockPoll = 20 * time.Millisecond

// machineLock decides who may measure, among the launchers that share a state folder.
// The attempts of fleet members hold it shared. A standalone launcher, or an attempt that
// requires the whole host, holds it exclusively. The kernel releases it when its holder dies.
type machineLock struct {
	dir    string
	logger *slog.Logger
	// queue lets only one attempt of this process wait for the file locks at a time.
	queue       chan struct{}
	saidWaiting sync.Once
}

func (m *machineLock) file() *flock.Flock { return flock.New(filepath.Join(m.dir, "slot.lock")) }

func (m *machineLock) hold(ctx context.Context, exclusive bool) (release func(), err error) {
	select {
	case m.queue <- struct{}{}:
		defer func() { <-m.queue }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// A waiter holds the turnstile until it has the lock, so the current holder cannot take the lock again before it.
	turnstile, lock := flock.New(filepath.Join(m.dir, "slot.turn")), m.file()
	defer turnstile.Close()
	if err := m.wait(ctx, turnstile.TryLock); err != nil {
		return nil, err
	}
	try := lock.TryRLock
	if exclusive {
		try = lock.TryLock
	}
	return func() { _ = lock.Close() }, m.wait(ctx, try)
}

func (m *machineLock) wait(ctx context.Context, try func() (bool, error)) error {
	for tries := 0; ; tries++ {
		if got, err := try(); got || err != nil {
			return errors.Wrap(err, "locking the slot")
		}
		if tries == 1 { // One failed try may only mean that another attempt was passing the turnstile.
			m.saidWaiting.Do(func() { m.logger.Info("another run is measuring on this machine, so the two will take turns") })
		}
		if !sleep(ctx, lockPoll) {
			return ctx.Err()
		}
	}
}

// holdUntilExit locks a file for as long as the launcher runs, and reports whether it was free.
func (l *launcher) holdUntilExit(path string) (bool, error) {
	lock := flock.New(path)
	got, err := lock.TryLock()
	if got {
		l.held = append(l.held, lock)
	}
	return got, errors.Wrap(err, "locking the launcher's folder")
}

func (l *launcher) unlock() {
	for _, lock := range l.held {
		_ = lock.Close()
	}
}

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

// machineLock is the right to measure, among the launchers of one state folder.
// Members' attempts share it, and a lone launcher's or an exclusive one has it
// alone. The kernel releases it when its holder dies.
type machineLock struct {
	dir    string
	logger *slog.Logger
	// queue lets one of this process's attempts at the turnstile at a time.
	queue       chan struct{}
	saidWaiting sync.Once
}

func newMachineLock(dir string, logger *slog.Logger) *machineLock {
	return &machineLock{dir: dir, logger: logger, queue: make(chan struct{}, 1)}
}

func (m *machineLock) file() *flock.Flock { return flock.New(filepath.Join(m.dir, "slot.lock")) }

func (m *machineLock) hold(ctx context.Context, alone bool) (release func(), err error) {
	select {
	case m.queue <- struct{}{}:
		defer func() { <-m.queue }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// Whoever waits for the lock holds the turnstile, so its holder cannot take it twice in a row.
	turnstile, lock := flock.New(filepath.Join(m.dir, "slot.turn")), m.file()
	defer turnstile.Close()
	if err := m.wait(ctx, turnstile.TryLock); err != nil {
		return nil, err
	}
	try := lock.TryRLock
	if alone {
		try = lock.TryLock
	}
	return func() { _ = lock.Close() }, m.wait(ctx, try)
}

func (m *machineLock) wait(ctx context.Context, try func() (bool, error)) error {
	for tries := 0; ; tries++ {
		if got, err := try(); got || err != nil {
			return errors.Wrap(err, "locking the slot")
		}
		if tries == 1 { // The first may only have met another on its way through the turnstile.
			m.saidWaiting.Do(func() { m.logger.Info("another run is measuring on this machine, so the two will take turns") })
		}
		if !sleep(ctx, lockPoll) {
			return ctx.Err()
		}
	}
}

// keep takes a lock for as long as the launcher runs, if it is free.
func (l *launcher) keep(path string) (bool, error) {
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

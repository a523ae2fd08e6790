package launcher

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/gofrs/flock"

	"gainsay/internal/machine/turn"
)

const lockPoll = 20 * time.Millisecond

// folderLock is held while an attempt uses a slot's folder, and while that is cleaned. The kernel releases it when its holder dies.
func folderLock(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "slot.lock")) }

// slotFolder returns one of the folders that standalone launchers use for their slots. Those that
// share a state folder need several when they run at once, on different GPUs.
func slotFolder(stateDir string, n int) string {
	if n == 0 {
		return stateDir
	}
	return filepath.Join(stateDir, "slots", strconv.Itoa(n))
}

// occupy locks a slot's folder for one attempt. A standalone launcher moves its slot to the first folder that is free.
func (l *launcher) occupy(ctx context.Context, s *slot) (*flock.Flock, error) {
	for n := 0; ; n++ {
		if l.Member == nil {
			s.dir, s.id = slotFolder(l.StateDir, n), ""
		}
		if err := os.MkdirAll(s.dir, 0o700); err != nil {
			return nil, errors.Wrap(err, "making the slot's folder")
		}
		lock := folderLock(s.dir)
		if got, err := lock.TryLock(); got || err != nil {
			return lock, errors.Wrap(err, "locking the slot")
		}
		if l.Member != nil && !sleep(ctx, lockPoll) {
			return nil, ctx.Err()
		}
	}
}

// cleanIdle calls clean for each slot's folder in a state folder, unless an attempt is using it and goes on doing so for that long.
func cleanIdle(stateDir string, wait time.Duration, clean func(*slot) error) error {
	for n := 0; ; n++ {
		dir := slotFolder(stateDir, n)
		if _, err := os.Stat(dir); err != nil {
			return nil
		}
		lock := folderLock(dir)
		free, err := lock.TryLock()
		for deadline := time.Now().Add(wait); !free && err == nil && time.Now().Before(deadline); free, err = lock.TryLock() {
			time.Sleep(lockPoll)
		}
		if free {
			err = errors.CombineErrors(clean(&slot{dir: dir}), lock.Close())
		}
		if err != nil {
			return errors.Wrap(err, "cleaning a slot")
		}
	}
}

// cleanUpAfter ends the servers of a run that was killed, which would otherwise hold on to the devices. Its store may be another one.
func (l *launcher) cleanUpAfter(dead turn.Ticket) {
	for _, dir := range dead.Folders {
		// A process that dies loses its locks one by one, so it may still hold its folder's.
		if err := cleanIdle(dir, time.Second, l.endLeftovers); err != nil {
			l.Logger.Warn("a server of a run that was killed may be left", "session", dead.Session, "cause", err.Error())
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

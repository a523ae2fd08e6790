package launcher

import (
	"context"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"gainsay/internal/input"
	"gainsay/internal/proc"
)

const lockPoll = 20 * time.Millisecond

// slot is the right to measure. The kernel releases it when its holder dies.
type slot struct {
	dir    string
	logger *slog.Logger
	// id is known once the slot has been held.
	id string
	// Whoever waits for lock holds turnstile, so the holder cannot take lock twice in a row.
	lock, turnstile *flock.Flock
	saidWaiting     sync.Once
	// lostPort is the last port that looked free and then was not.
	lostPort int
}

// openSlot clears up after a crash, unless the slot's present holder already has.
func openSlot(dir string, logger *slog.Logger) (*slot, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, errors.Wrap(err, "making the launcher's folder")
	}
	s := &slot{dir: dir, logger: logger, lock: flock.New(filepath.Join(dir, "slot.lock")), turnstile: flock.New(filepath.Join(dir, "slot.turn"))}
	if free, err := s.lock.TryLock(); !free {
		return s, errors.Wrap(err, "locking the slot")
	}
	defer s.lock.Close()
	return s, s.takeOver()
}

func (s *slot) markers() string { return filepath.Join(s.dir, "markers") }
func (s *slot) hashes() string  { return filepath.Join(s.dir, "model-hashes") }

// scratch is emptied whenever the slot changes hands.
func (s *slot) scratch() string { return filepath.Join(s.dir, "scratch") }

// hold runs fn with the slot locked, and with nothing left of an earlier holder.
func (s *slot) hold(ctx context.Context, fn func() error) error {
	if err := s.wait(ctx, s.turnstile); err != nil {
		return err
	}
	err := s.wait(ctx, s.lock)
	defer s.lock.Close()
	if err := errors.CombineErrors(err, s.turnstile.Close()); err != nil {
		return err
	}
	if err := s.takeOver(); err != nil {
		return err
	}
	return fn()
}

func (s *slot) wait(ctx context.Context, lock *flock.Flock) error {
	got, err := lock.TryLock()
	if err == nil && !got {
		s.saidWaiting.Do(func() { s.logger.Info("another run is measuring on this machine, so the two will take turns") })
		_, err = lock.TryLockContext(ctx, lockPoll)
	}
	return errors.Wrap(err, "locking the slot")
}

func (s *slot) takeOver() error {
	orphans, err := proc.Reap(s.markers(), stopGrace)
	if err != nil {
		return errors.Wrap(err, "ending what an earlier run left behind")
	}
	if orphans > 0 {
		s.logger.Info("ended processes that an earlier run left behind", "processes", orphans)
	}
	_ = os.RemoveAll(s.scratch()) // A container may have left files that are not ours to remove.
	if err := os.MkdirAll(s.scratch(), 0o700); err != nil {
		return errors.Wrap(err, "making the launcher's scratch folder")
	}
	return errors.Wrap(s.identify(), "naming the slot")
}

func (s *slot) identify() error {
	path := filepath.Join(s.dir, "slot.id")
	id, err := os.ReadFile(path)
	if s.id = string(id); s.id != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.id = uuid.Must(uuid.NewV7()).String()
	return input.WriteAtomic(path, func(w io.Writer) error {
		_, err := io.WriteString(w, s.id)
		return err
	})
}

// port returns the wanted port if it is free, and otherwise any free one.
func (s *slot) port(wanted int) (int, error) {
	if wanted != 0 && wanted != s.lostPort && proc.PortFree(wanted) {
		return wanted, nil
	}
	return proc.FreePort()
}

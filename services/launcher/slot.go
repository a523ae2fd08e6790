package launcher

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/errors"
	"github.com/google/uuid"

	"gainsay/internal/base/diskcache"
	"gainsay/internal/fleet"
	"gainsay/internal/machine/host"
	"gainsay/internal/machine/proc"
)

// slot is a share of the machine, with a folder for what must outlive a crash.
type slot struct {
	// Slot holds what never changes.
	fleet.Slot
	index   int
	dir     string
	devices []host.Device
	// id stays the same across restarts. A lone launcher's is known once it has held the machine.
	id string
	// lostPort is the last port that looked free and then was not.
	lostPort int

	// The board's lock guards these.
	trial   *fleet.Trial
	strikes strikes
}

func (s *slot) markers() string { return filepath.Join(s.dir, "markers") }

// scratch is emptied whenever the slot changes hands.
func (s *slot) scratch() string { return filepath.Join(s.dir, "scratch") }

// takeOver leaves nothing of the slot's earlier holder.
func (l *launcher) takeOver(s *slot) error {
	// A daemon that is down must not keep the slot from other work. The next container's trial tries again.
	if found, err := s.clearContainers(); err != nil {
		l.Logger.Warn("a container of an earlier run may be left", "cause", err.Error())
	} else if found > 0 {
		l.Logger.Info("removed containers that an earlier run left behind", "containers", found)
	}
	orphans, err := proc.Reap(s.markers(), stopGrace)
	if err != nil {
		return errors.Wrap(err, "ending what an earlier run left behind")
	}
	if orphans > 0 {
		l.Logger.Info("ended processes that an earlier run left behind", "processes", orphans)
	}
	_ = os.RemoveAll(s.scratch()) // A container may have left files that are not ours to remove.
	if err := os.MkdirAll(s.scratch(), 0o700); err != nil {
		return errors.Wrap(err, "making the launcher's scratch folder")
	}
	l.settleOwedStop(s)
	if s.id == "" {
		s.id, err = identify(filepath.Join(s.dir, "slot.id"))
	}
	return err
}

// identify returns the id in a file, which it makes if need be. The caller holds a lock on it.
func identify(path string) (string, error) {
	text, err := os.ReadFile(path)
	if len(text) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return string(text), errors.Wrap(err, "naming the slot")
	}
	id := uuid.Must(uuid.NewV7()).String()
	return id, errors.Wrap(diskcache.WriteAtomic(path, func(w io.Writer) error {
		_, err := io.WriteString(w, id)
		return err
	}), "naming the slot")
}

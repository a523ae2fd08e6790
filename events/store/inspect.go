package store

import (
	"context"
	"os"
	"path/filepath"

	"github.com/cockroachdb/errors"

	"gainsay/events/eventlog"
)

// Inspection is what [Inspect] finds.
type Inspection struct {
	// Where is the folder's absolute path, or the servers' addresses without their credentials.
	Where string
	// Exists is false where the first session would make the store.
	Exists bool
	// Bytes is the size of a folder's files, and FreeBytes the room on its disk, where that is known.
	Bytes     int64
	FreeBytes *int64
}

var errNoStore = errors.New("there is no store")

// Inspect makes the checks of [Open], and returns the error that Open or the first
// write would give. It makes and changes nothing, takes no lock and does not wait for a server to start.
func Inspect(ctx context.Context, o Options) (Inspection, error) {
	if o.URL != "" {
		return inspectOutside(ctx, o)
	}
	var found Inspection
	found.Where, _ = filepath.Abs(o.Dir) // findFolder reports a failure
	dir, err := findFolder(o.Dir, false)
	if err != nil && !errors.Is(err, errNoStore) {
		return found, err
	}
	found.Exists = err == nil && dir.has(formatFile)
	if found.Exists {
		found.Bytes = dir.size()
		if err := dir.checkFiles(); err != nil {
			return found, err
		}
	}
	// Free space is measured at the nearest parent folder that exists.
	for dir = folder(found.Where); !dir.has("."); {
		dir = folder(filepath.Dir(string(dir)))
	}
	if free, known := dir.freeBytes(); known {
		found.FreeBytes = &free
	}
	return found, dir.checkWritable()
}

func inspectOutside(ctx context.Context, o Options) (found Inspection, err error) {
	if found.Where, err = withoutCredentials(o.URL); err != nil {
		return found, err
	}
	s := &Store{}
	if s.scratch, err = os.MkdirTemp("", "gainsay-inspect-"); err != nil {
		return found, errors.WithHint(errors.WithStack(err), "Point TMPDIR at a folder with room.")
	}
	defer os.RemoveAll(s.scratch)
	o.Create, o.Wait = false, false
	err = errors.CombineErrors(s.openOutside(ctx, o), s.Close())
	found.Exists = err == nil
	if errors.Is(err, eventlog.ErrNoLog) {
		return found, nil
	}
	return found, err
}

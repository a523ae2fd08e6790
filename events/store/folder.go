package store

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events/eventlog"
	"gainsay/events/mark"
	"gainsay/internal/base/badinput"
)

// format is the version of the folder's layout. A reader refuses a later one.
const format = 1

// The entries of a store's folder.
const (
	lockFile     = "gainsay.lock"
	formatFile   = "gainsay.format"
	markFile     = "acknowledged"
	endpointFile = "endpoint.json"
	serverDir    = "jetstream"
	stateDir     = "state"
)

// folder is the absolute path of an embedded store.
type folder string

func (f folder) path(names ...string) string {
	return filepath.Join(append([]string{string(f)}, names...)...)
}

// streamPath is where the server keeps one of a stream's folders. $G is its only account.
func (f folder) streamPath(s mark.Stream, name string) string {
	return f.path(serverDir, "$G", "streams", string(s), name)
}

func (f folder) has(name string) bool {
	_, err := os.Lstat(f.path(name))
	return err == nil
}

// Owns reports whether path is, or leads to, one of the files that make up some store's folder.
func Owns(path string) bool {
	path, _ = filepath.Abs(path) // Without a working directory, the path cannot be written either.
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	entries := []string{lockFile, formatFile, markFile, endpointFile, serverDir, stateDir}
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		if filepath.Base(path) == "scratch" {
			return false // A launcher's scratch folder is where a plan's client writes its result.
		}
		if slices.Contains(entries, filepath.Base(path)) && folder(dir).has(formatFile) {
			return true
		}
	}
	return false
}

// findFolder returns dir if it is a store, or is new or empty and may become one. It never writes to any other folder.
func findFolder(dir string, create bool) (folder, error) {
	const elsewhere = "Name another folder with --store DIR."
	if dir == "" {
		return "", badinput.Errorf("Name one with --store DIR or --nats URL.", "no store was named")
	}
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", errors.Wrapf(err, "finding the store %s", dir)
	}
	f := folder(abs)
	entries, err := os.ReadDir(abs)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", badinput.Mark(errors.Wrapf(err, "opening the store %s", dir), elsewhere)
	}
	// A new store gets its lock file first, and that is checked after the listing. So the
	// files of a store that another process is creating are not mistaken for a user's own.
	if f.has(formatFile) || f.has(lockFile) {
		return f, f.checkFormat()
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.Name() == ".DS_Store" || e.Name() == "lost+found" })
	switch {
	case len(entries) > 0:
		return "", badinput.Errorf("Name a store, or a new or empty folder, with --store DIR.",
			"%s is not a Gainsay store: it holds other files, such as %s", dir, entries[0].Name())
	case !create:
		return "", badinput.Mark(errors.Newf("%w at %s", errNoStore, dir), "`gainsay run` and `gainsay demo` make one. Name an existing store with --store DIR.")
	}
	if err := explainFull(os.MkdirAll(abs, 0o700)); errors.Is(err, eventlog.ErrFull) {
		return "", err
	} else if err != nil {
		return "", badinput.Mark(errors.Wrapf(err, "making the store %s", dir), elsewhere)
	}
	return f, nil
}

func (f folder) checkFormat() error {
	text, err := os.ReadFile(f.path(formatFile))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return badinput.Mark(errors.Wrap(err, "opening the store"), "A store can be used only by the user who made it.")
	}
	version, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return f.damaged("%s does not hold a version number", f.path(formatFile))
	}
	if version > format {
		return badinput.Errorf("Upgrade gainsay to read this store, or name another with --store DIR.",
			"the store %s has format %d, and this version of gainsay knows only %d", f, version, format)
	}
	return nil
}

// initialise creates whatever files a new store lacks. The caller holds the lock.
func (f folder) initialise() error {
	if !f.has(serverDir) {
		// A server that runs out of space while it creates the streams leaves one half made.
		if err := f.checkSpace(0); err != nil {
			return err
		}
	}
	if !f.has(serverDir) && !f.has(formatFile) {
		if err := mark.Create(f.path(markFile)); err != nil {
			return err
		}
		// The default store lies in the working directory, which is often a repository.
		if err := f.write(".gitignore", []byte("*\n"), false); err != nil {
			return err
		}
	}
	if !f.has(formatFile) {
		if err := f.write(formatFile, []byte(strconv.Itoa(format)+"\n"), true); err != nil {
			return err
		}
	}
	return errors.WithStack(os.MkdirAll(f.path(stateDir), 0o700))
}

// write replaces a file in one step with one that only its owner can read. The caller holds the lock.
func (f folder) write(name string, data []byte, durable bool) error {
	tmp, err := os.CreateTemp(string(f), name+".*")
	if err != nil {
		return errors.WithStack(err)
	}
	defer os.Remove(tmp.Name())
	if _, err = tmp.Write(data); err == nil && durable {
		err = tmp.Sync()
	}
	if err = errors.CombineErrors(err, tmp.Close()); err != nil {
		return errors.WithStack(err)
	}
	if err := os.Rename(tmp.Name(), f.path(name)); err != nil || !durable {
		return errors.WithStack(err)
	}
	dir, err := os.Open(string(f))
	if err != nil {
		return errors.WithStack(err)
	}
	return errors.CombineErrors(dir.Sync(), dir.Close())
}

func (f folder) size() (bytes int64) {
	_ = fs.WalkDir(os.DirFS(string(f)), ".", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil // files come and go in a store that is in use
	})
	return bytes
}

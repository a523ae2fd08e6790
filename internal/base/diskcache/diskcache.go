// Package diskcache keeps what is downloaded, installed or costly to make, in a
// folder that any number of processes may share. A file there is whole or absent.
package diskcache

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/gofrs/flock"
)

const cacheHint = "Set GAINSAY_CACHE to a folder that you can write to."

// Path returns the folder for downloads and installs, which may not exist
// yet: $GAINSAY_CACHE, or gainsay in the user's cache folder.
func Path() (string, error) {
	dir := os.Getenv("GAINSAY_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", errors.WithHint(errors.Wrap(err, "finding the cache folder"), cacheHint)
		}
		dir = filepath.Join(base, "gainsay")
	}
	dir, err := filepath.Abs(dir)
	return dir, errors.WithHint(errors.Wrap(err, "finding the cache folder"), cacheHint)
}

// Dir makes the folder at [Path] if need be, and returns it.
func Dir() (string, error) {
	dir, err := Path()
	if err != nil {
		return "", err
	}
	return dir, errors.WithHint(errors.Wrap(os.MkdirAll(dir, 0o755), "making the cache folder"), cacheHint)
}

// Lock waits until no other process is making path, and keeps them out until
// unlock is called. It makes path's parent folder.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, errors.Wrapf(err, "making the folder of %s", path)
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return nil, errors.Wrapf(err, "locking %s", path)
	}
	return func() { _ = lock.Close() }, nil
}

// WriteAtomic replaces path with what write produces, completely or not at all. The caller must hold path's [Lock], because
// the temporary file has a fixed name.
func WriteAtomic(path string, write func(io.Writer) error) error {
	file, err := os.Create(path + ".partial")
	if err != nil {
		return errors.WithStack(err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := write(file); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(os.Rename(file.Name(), path))
}

// WriteFile is [WriteAtomic] for data in memory.
func WriteFile(path string, data []byte) error {
	return WriteAtomic(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Once runs create under path's [Lock], unless path exists. create must make
// path last, and atomically.
func Once(ctx context.Context, path string, create func() error) error {
	return ensure(ctx, path, func() bool {
		_, err := os.Stat(path)
		return err == nil
	}, create)
}

// ensure runs create under path's [Lock], unless path is ready. It looks again after waiting for the lock, since
// another process may have made the file meanwhile.
func ensure(ctx context.Context, path string, ready func() bool, create func() error) error {
	if ready() {
		return nil
	}
	unlock, err := Lock(ctx, path)
	if err != nil {
		return err
	}
	defer unlock()
	if ready() {
		return nil
	}
	return create()
}

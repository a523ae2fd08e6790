package store

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
)

// Build makes a store in a new or empty folder, with what fill puts into it. The
// store is made beside that folder and then renamed, so it appears whole or not at all.
func Build(ctx context.Context, dir string, fill func(*Store) error) error {
	const hint = "Name a new folder, in one that you can write to."
	abs, err := filepath.Abs(dir)
	if err != nil {
		return errors.Wrapf(err, "finding %s", dir)
	}
	switch entries, err := os.ReadDir(abs); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return badinput.Mark(err, hint)
	case len(entries) > 0:
		return badinput.Errorf(hint, "%s is not empty", dir)
	case Owns(abs):
		return badinput.Errorf(hint, "%s is part of a store", dir)
	}
	if err := os.MkdirAll(filepath.Dir(abs), 0o700); err != nil {
		return badinput.Mark(explainFull(err), hint)
	}
	partial, err := os.MkdirTemp(filepath.Dir(abs), filepath.Base(abs)+".partial-")
	if err != nil {
		return badinput.Mark(explainFull(err), hint)
	}
	defer os.RemoveAll(partial)
	s, err := Open(ctx, Options{Dir: partial, Create: true})
	if err != nil {
		return err
	}
	if err := errors.CombineErrors(fill(s), s.Close()); err != nil {
		return err
	}
	// Unlike os.Rename, the system call replaces an empty folder.
	return badinput.Mark(errors.Wrapf(syscall.Rename(partial, abs), "moving the new store to %s", dir), hint)
}

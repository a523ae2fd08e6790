// Package outfile writes the files that a user names with a flag.
//
// A file is written under a temporary name in its folder, and takes the place of the old one only once it is
// complete and synced. So whatever goes wrong, the path holds all of the old contents or all of the new.
// A pipe, a device or an open descriptor cannot be replaced, and gets the bytes as they come.
package outfile

import (
	"bufio"
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/cockroachdb/errors"
	"golang.org/x/sys/unix"

	"gainsay/internal/base/badinput"
)

// Stdout is the path that stands for standard output.
const Stdout = "-"

const (
	bufferBytes = 64 << 10
	// maxLinks is the longest chain of symbolic links that Linux follows.
	maxLinks = 40
)

// File is a buffered output file. The caller defers [File.Discard], and calls [File.Close] on success.
type File struct {
	*bufio.Writer
	path string
	file *os.File // nil for standard output, and for output that is discarded
	// replaces is the path that file will be renamed to. It is empty if file is written in place.
	replaces string
}

// Open prepares to write to the path that a flag gave, so that a bad one fails before the work does.
// With an empty path, the output is discarded.
func Open(flag, path string, stdout io.Writer) (*File, error) {
	f, sink := &File{path: path}, io.Discard
	if path == Stdout {
		sink = stdout
	} else if path != "" {
		if err := f.open(); err != nil {
			f.Discard()
			err = errors.Wrapf(withoutPath(err), "%s %s", flag, path)
			if isFull(err) {
				return nil, errors.WithHint(err, fullHint)
			}
			return nil, badinput.Mark(err, "name a file that you can write to, in a folder that exists and that you can write to")
		}
		sink = f.file
	}
	f.Writer = bufio.NewWriterSize(namedWriter{sink, f}, bufferBytes)
	return f, nil
}

func (f *File) open() (err error) {
	old, err := os.Stat(f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	target, isDescriptor := followLinks(f.path)
	if isDescriptor || old != nil && !old.Mode().IsRegular() {
		f.file, err = os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND, 0)
		return err
	}
	mode := fs.FileMode(0o666)
	if old != nil {
		// A rename would also replace a file that its owner has made read-only.
		if err := unix.Access(target, unix.W_OK); err != nil {
			return err
		}
		mode = 0o600
	}
	dir, _ := filepath.Split(target)
	if f.file, err = os.OpenFile(dir+".gainsay-"+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
		return err
	}
	if f.replaces = target; old == nil {
		return nil
	}
	// Only root may give a file away, and some file systems have neither owners nor modes.
	owner := old.Sys().(*syscall.Stat_t)
	_, _, _ = f.file.Chown(-1, int(owner.Gid)), f.file.Chown(int(owner.Uid), -1), f.file.Chmod(old.Mode().Perm())
	return nil
}

// followLinks returns the path that a chain of symbolic links ends at, whether or not a file is there. It stops at an
// open descriptor, as behind /dev/stdout: that file belongs to the shell, which may be appending to it.
func followLinks(path string) (target string, isDescriptor bool) {
	for range maxLinks {
		dir, _ := filepath.Split(path)
		if sameFile(dir, "/dev/fd") {
			return path, true
		}
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if path = next; !filepath.IsAbs(next) {
			path = dir + next // Cleaning it would misread a .. that follows a link to a folder.
		}
	}
	return path, false
}

// namedWriter makes errors name the user's path, and not the temporary one.
type namedWriter struct {
	sink io.Writer
	file *File
}

func (w namedWriter) Write(data []byte) (int, error) {
	n, err := w.sink.Write(data)
	return n, w.file.explain(err)
}

const fullHint = "Make room, or name a file on another disk. A file that was already there is unchanged."

func isFull(err error) bool { return errors.IsAny(err, syscall.ENOSPC, syscall.EDQUOT) }

func (f *File) explain(err error) error {
	if err = errors.Wrapf(withoutPath(err), "writing %s", f.path); isFull(err) && f.replaces != "" {
		return errors.WithHint(err, fullHint)
	}
	return err
}

func withoutPath(err error) error {
	if failed, ok := errors.UnwrapOnce(err).(syscall.Errno); ok { //nolint:errorlint // only the os package's own wrapper is removed
		return failed
	}
	return err
}

// Sync stores what has been written, and leaves the old file in place. To replace several files, sync them all before closing any.
func (f *File) Sync() error {
	if err := f.Flush(); err != nil || f.replaces == "" {
		return err
	}
	return f.explain(f.file.Sync())
}

// Close completes the file, and puts it in the place of the old one.
func (f *File) Close() error {
	if err := f.Sync(); err != nil || f.file == nil {
		return err
	}
	if err := f.file.Close(); err != nil || f.replaces == "" {
		return f.explain(err)
	}
	return f.explain(os.Rename(f.file.Name(), f.replaces))
}

// Discard drops what has been written, and leaves the old file. After [File.Close] it does nothing.
func (f *File) Discard() {
	if f.file != nil {
		_ = f.file.Close()
	}
	if f.replaces != "" {
		_ = os.Remove(f.file.Name())
	}
}

// Write saves what write produces to the path of an -o flag.
func Write(path string, stdout io.Writer, write func(io.Writer) error) error {
	out, err := Open("-o", path, stdout)
	if err != nil {
		return err
	}
	defer out.Discard()
	if err := write(out); err != nil {
		return err
	}
	return out.Close()
}

// WriteText is [Write] for text that is already in memory.
func WriteText(path string, stdout io.Writer, text []byte) error {
	return Write(path, stdout, func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	})
}

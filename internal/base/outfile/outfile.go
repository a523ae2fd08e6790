// Package outfile writes the files that a user names with a flag.
//
// A file is opened early, so that a bad path fails before the work does, and
// keeps its old contents until there are new ones. It is written in place,
// since it may be a pipe, a terminal or a link.
package outfile

import (
	"bufio"
	"cmp"
	"io"
	"io/fs"
	"os"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
)

// bufferBytes is how much can be written before the old contents are overwritten.
const bufferBytes = 64 << 10

// File is a buffered output file. The caller defers [File.Discard], and calls [File.Close] on success.
type File struct {
	*bufio.Writer
	target  *target
	created bool
}

// target truncates its file at the first write.
type target struct {
	file *os.File
	used bool
}

func (t *target) Write(data []byte) (int, error) {
	if !t.used {
		t.used = true
		_ = t.file.Truncate(0) // fails harmlessly for a pipe or a terminal
	}
	return t.file.Write(data)
}

// Open opens the path that a flag gave. With an empty path, the output is discarded.
func Open(flag, path string) (*File, error) {
	path = cmp.Or(path, os.DevNull)
	_, statErr := os.Lstat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, badinput.Mark(errors.Wrap(err, flag), "name a file in a folder that exists and that you can write to")
	}
	t := &target{file: file}
	return &File{Writer: bufio.NewWriterSize(t, bufferBytes), target: t, created: errors.Is(statErr, fs.ErrNotExist)}, nil
}

// Close flushes and closes the file. If nothing was written, it leaves the file empty.
func (f *File) Close() error {
	err := f.Flush()
	if err == nil && !f.target.used {
		_, err = f.target.Write(nil)
	}
	return errors.Wrap(errors.CombineErrors(err, f.target.file.Close()), "writing the result")
}

// Discard closes the file without flushing, and removes it if Open created it and nothing was written. After [File.Close] it
// does nothing.
func (f *File) Discard() {
	_ = f.target.file.Close()
	if f.created && !f.target.used {
		_ = os.Remove(f.target.file.Name())
	}
}

// Write saves what write produces to the path of an -o flag. If write fails early, the old file is left alone.
func Write(path string, write func(io.Writer) error) error {
	out, err := Open("-o", path)
	if err != nil {
		return err
	}
	defer out.Discard()
	if err := write(out); err != nil {
		return err
	}
	return out.Close()
}

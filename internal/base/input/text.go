// Package input is the one layer that reads users' files.
//
// A file gives the same result with or without gzip, a byte order mark or a Markdown fence round it, and with any line
// ending. So does a table with any usual separator, a title or blank rows. Values stay text. A file that is not Unicode, or
// is broken, ambiguous or beyond a limit, gets a bad-input error with the cause, the line and a hint.
package input

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/limit"
)

// ReadFile returns a text file as UTF-8 with LF line endings. Lines keep their
// numbers. Every error is bad input.
func ReadFile(path string) ([]byte, error) { return ReadAtMost(path, limit.FileBytes) }

// ReadAtMost is [ReadFile] for a kind of file that has a lower limit.
func ReadAtMost(path string, most int64) (data []byte, err error) {
	err = withText(path, most, func(t *text) error {
		data, err = t.all()
		return err
	})
	return data, err
}

// Lines yields the lines that are not blank, each with its number, counted from 1.
func Lines(data []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		number := 0
		for line := range bytes.Lines(data) {
			number++
			if len(bytes.TrimSpace(line)) > 0 && !yield(number, bytes.TrimSuffix(line, newline)) {
				return
			}
		}
	}
}

// EachLine calls take with each line of a file that may be too large for memory. A line is valid only during its call.
func EachLine(path string, take func(line []byte)) error {
	return withText(path, limit.DataBytes, func(t *text) error {
		content, err := t.content()
		if err != nil {
			return err
		}
		lines := bufio.NewScanner(content)
		lines.Buffer(nil, limit.RecordBytes)
		for lines.Scan() {
			take(lines.Bytes())
		}
		return badinput.Mark(errors.Wrapf(lines.Err(), "reading %s", path), "Check that this is the right file.")
	})
}

var newline = []byte{'\n'}

// withText checks the whole file first, without holding it in memory, and then calls read.
func withText(path string, most int64, read func(*text) error) error {
	file := os.Stdin
	if path != "/dev/stdin" { // which cannot be opened by that name if it is a socket
		var err error
		if file, err = os.Open(path); errors.Is(err, fs.ErrNotExist) {
			return badinput.Mark(errors.Mark(errors.Newf("%s does not exist", path), fs.ErrNotExist),
				"Check the path. In a plan, a relative path starts at the plan's folder.")
		} else if err != nil {
			return unreadable(err)
		}
		defer file.Close()
	}
	saved, err := rereadable(file, most)
	if err != nil {
		return err
	}
	t, err := newText(path, saved, most)
	if err != nil {
		return err
	}
	return read(t)
}

// rereadable holds a pipe's content in memory, since a file is read more than once.
func rereadable(file *os.File, most int64) (*io.SectionReader, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, unreadable(err)
	case info.IsDir():
		return nil, badinput.Errorf("Name a file inside it.", "%s is a folder, not a file", file.Name())
	case info.Mode().IsRegular() && info.Size() > 0:
		return io.NewSectionReader(file, 0, info.Size()), nil
	}
	most = min(most, limit.FileBytes)
	data, err := io.ReadAll(io.LimitReader(file, most+1))
	if err != nil {
		return nil, unreadable(err)
	}
	if int64(len(data)) > most {
		return nil, tooLarge(file.Name(), most)
	}
	return section(data), nil
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func unreadable(err error) error {
	return badinput.Mark(errors.WithStack(err), "Check the path and its permissions.")
}

func tooLarge(path string, most int64) error {
	return badinput.Errorf("Check that this is the right file, or use a part of it.", "%s holds more than the limit of %d MiB", path, most>>20)
}

// text is a file that has been checked to be Unicode text.
type text struct {
	path   string
	saved  *io.SectionReader
	zipped bool
	// The content lies between the offsets start and end of the decoded text, and skippedLines come before it.
	start, end   int64
	skippedLines int
}

func newText(path string, saved *io.SectionReader, most int64) (*text, error) {
	t := &text{path: path, saved: saved}
	magic := make([]byte, 2)
	_, _ = saved.ReadAt(magic, 0) // a short file leaves zeros
	t.zipped = string(magic) == gzipMagic
	size := saved.Size()
	if t.zipped {
		// Unpacking without decoding is by far the quickest way to refuse a gzip bomb.
		unpacked, err := t.unpacked()
		if err == nil {
			size, err = io.Copy(io.Discard, io.LimitReader(unpacked, most+1))
		}
		if err != nil {
			return nil, badinput.Mark(errors.Wrapf(err, "%s is a damaged gzip file", path), "Copy or download it again.")
		}
	}
	if size > most {
		return nil, tooLarge(path, most)
	}
	return t, t.check()
}

const gzipMagic = "\x1f\x8b"

func (t *text) unpacked() (io.Reader, error) {
	whole := io.NewSectionReader(t.saved, 0, t.saved.Size())
	if t.zipped {
		return gzip.NewReader(whole)
	}
	return whole, nil
}

// head returns up to n bytes from the start of the content.
func (t *text) head(n int64) ([]byte, error) {
	content, err := t.content()
	if err != nil {
		return nil, err
	}
	buf := bytes.NewBuffer(make([]byte, 0, min(n, t.end)+bytes.MinRead))
	if _, err := buf.ReadFrom(io.LimitReader(content, n)); err != nil {
		return nil, unreadable(err)
	}
	return buf.Bytes(), nil
}

func (t *text) all() ([]byte, error) { return t.head(math.MaxInt64) }

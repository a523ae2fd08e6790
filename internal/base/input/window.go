package input

import (
	"bytes"
	"io"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/limit"
)

var (
	errLongRecord = errors.New("the record is too long")
	errManyParts  = errors.New("the record has too many parts")
)

const leastRead = 4 << 10

// window is a reader between a file and a parser. It keeps the bytes of the record being parsed, to know its line, and fails
// the read once the record exceeds a limit. The standard parsers would buffer a record of any size.
type window struct {
	source    io.Reader
	mostBytes int
	// part is the byte that starts a cell or an object. parts counts it, to enforce [limit.RecordParts].
	part  []byte
	parts int
	// held is what has been read and not yet released. It starts at this offset and line of the file.
	held   []byte
	offset int64
	line   int
}

func newWindow(source io.Reader, mostBytes int, part byte) *window {
	return &window{source: source, mostBytes: mostBytes, part: []byte{part}, line: 1}
}

func (w *window) Read(into []byte) (int, error) {
	if err := w.check(len(w.held), w.parts); err != nil {
		return 0, err
	}
	// Reads grow with the record, because encoding/json scans white space again after each read.
	size := min(len(into), max(len(w.held), leastRead), w.mostBytes+1-len(w.held))
	n, err := io.ReadFull(w.source, into[:size])
	if n > 0 {
		err = nil // the next read returns it again
	}
	w.held, w.parts = append(w.held, into[:n]...), w.parts+bytes.Count(into[:n], w.part)
	return n, err
}

// advance releases the bytes before offset and returns them. It fails if they exceed a limit, which can happen within a
// single read.
func (w *window) advance(offset int64) ([]byte, error) {
	passed := w.held[:offset-w.offset]
	parts := bytes.Count(passed, w.part)
	w.held, w.offset = w.held[len(passed):], offset
	w.line, w.parts = w.line+bytes.Count(passed, newline), w.parts-parts
	return passed, w.check(len(passed), parts)
}

func (w *window) check(size, parts int) error {
	switch {
	case size > w.mostBytes:
		return errLongRecord
	case parts > limit.RecordParts:
		return errManyParts
	}
	return nil
}

// lineAfter returns the line of the first held byte that is not in skipped.
func (w *window) lineAfter(skipped string) int {
	return w.line + bytes.Count(w.held[:len(w.held)-len(bytes.TrimLeft(w.held, skipped))], newline)
}

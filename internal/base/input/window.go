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

// window stands between a file and a parser. It holds the record that is being
// parsed, and fails the read once that is beyond a limit.
type window struct {
	source    io.Reader
	mostBytes int
	// part is the byte that [limit.RecordParts] bounds.
	part  []byte
	parts int
	// held starts at offset, on line.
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
	// Reads grow with the record, since encoding/json goes over white space again after each.
	size := min(len(into), max(len(w.held), leastRead), w.mostBytes+1-len(w.held))
	n, err := io.ReadFull(w.source, into[:size])
	if n > 0 {
		err = nil // it comes again
	}
	w.held, w.parts = append(w.held, into[:n]...), w.parts+bytes.Count(into[:n], w.part)
	return n, err
}

// advance lets go of what lies before an offset, and returns it. Its error is for
// a record that went beyond a limit within one read.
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

// lineAfter returns the line of the first byte held that is not one of those given.
func (w *window) lineAfter(skipped string) int {
	return w.line + bytes.Count(w.held[:len(w.held)-len(bytes.TrimLeft(w.held, skipped))], newline)
}

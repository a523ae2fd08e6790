package secret

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

const mask = "[secret]"

// Scrub masks every occurrence of the values in s.
func Scrub(s string, values []string) string {
	var b strings.Builder
	w := NewScrubber(&b, values)
	// Writing to a strings.Builder cannot fail.
	_, _ = io.WriteString(w, s)
	_ = w.Close()
	return b.String()
}

// NewScrubber returns a writer that masks the values on their way to w, even
// when one is cut across writes. It holds back only bytes that could begin a
// value. Close writes those, and leaves w open. It is not for concurrent use.
func NewScrubber(w io.Writer, values []string) io.WriteCloser {
	s := &scrubber{w: w}
	for _, v := range values {
		if v != "" {
			s.values = append(s.values, []byte(v))
			s.starts[v[0]] = true
		}
	}
	// Longer values are matched first, so that one which starts with another is masked whole.
	slices.SortFunc(s.values, func(a, b []byte) int { return len(b) - len(a) })
	return s
}

type scrubber struct {
	w      io.Writer
	values [][]byte
	starts [256]bool
	held   []byte
	// covered counts the leading bytes of held that a mask already stands for.
	covered int
}

func (s *scrubber) Write(p []byte) (int, error) {
	if len(s.values) == 0 {
		return s.w.Write(p)
	}
	s.held = append(s.held, p...)
	if err := s.drain(false); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (s *scrubber) Close() error { return s.drain(true) }

// drain looks for a value at every byte, also inside an earlier match, so that
// values that overlap leave no part behind.
func (s *scrubber) drain(final bool) error {
	out := make([]byte, 0, len(s.held))
	i := 0
	for ; i < len(s.held); i++ {
		length, undecided := s.match(s.held[i:], final)
		if undecided {
			break
		}
		switch {
		case s.covered > 0:
		case length > 0:
			out = append(out, mask...)
		default:
			out = append(out, s.held[i])
		}
		s.covered = max(s.covered-1, length-1, 0)
	}
	s.held = append(s.held[:0], s.held[i:]...)
	if len(out) == 0 {
		return nil
	}
	_, err := s.w.Write(out)
	return err
}

func (s *scrubber) match(rest []byte, final bool) (length int, undecided bool) {
	if !s.starts[rest[0]] {
		return 0, false
	}
	for _, v := range s.values {
		if bytes.HasPrefix(rest, v) {
			return len(v), false
		}
		if !final && bytes.HasPrefix(v, rest) {
			return 0, true
		}
	}
	return 0, false
}

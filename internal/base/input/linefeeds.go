package input

import (
	"bytes"

	"golang.org/x/text/transform"
)

// lineEndings has the longest first. Python's csv module writes \r\r\n on Windows.
var lineEndings = [][]byte{[]byte("\r\r\n"), []byte("\r\n"), {'\r'}, {'\n'}}

// lineFeeds turns every line ending into LF. It also drops a byte order mark at the start of a line, which is left
// there when files are joined with cat.
type lineFeeds struct{ transform.NopResetter }

func (lineFeeds) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for {
		line, _, _ := bytes.Cut(src[read:], newline)
		line, _, _ = bytes.Cut(line, []byte{'\r'})
		n := copy(dst[written:], line)
		written, read = written+n, read+n
		rest := src[read:]
		switch {
		case len(rest) == 0:
			return written, read, nil
		case written == len(dst):
			return written, read, transform.ErrShortDst
		case len(rest) < len("\r\r\n"+byteOrderMark) && !atEOF:
			return written, read, transform.ErrShortSrc
		}
		for _, ending := range lineEndings {
			if after, ok := bytes.CutPrefix(rest, ending); ok {
				dst[written] = '\n'
				written, read = written+1, len(src)-len(bytes.TrimPrefix(after, []byte(byteOrderMark)))
				break
			}
		}
	}
}

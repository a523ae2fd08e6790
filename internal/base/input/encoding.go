package input

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strings"

	"github.com/cockroachdb/errors"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gainsay/internal/base/badinput"
)

const (
	byteOrderMark = "\ufeff"
	utf8Hint      = `Save it as UTF-8 ("CSV UTF-8" in Excel), or convert it: iconv -f ITS_ENCODING -t utf-8 FILE`
	// edgeBytes is how far from either end of a file a Markdown fence is looked for.
	edgeBytes = 1 << 10
)

// decoded reads the file as UTF-8 with LF line endings. The file must be UTF-8, or UTF-16 with a byte order mark.
// Legacy code pages cannot be told apart, so they fail with [encoding.ErrInvalidUTF8] and are never guessed.
func (t *text) decoded() (io.Reader, error) {
	unpacked, err := t.unpacked()
	if err != nil {
		return nil, unreadable(err)
	}
	return transform.NewReader(bufio.NewReaderSize(unpacked, 64<<10),
		transform.Chain(unicode.BOMOverride(transform.Nop), lineFeeds{}, encoding.UTF8Validator)), nil
}

// notText lists the binary files that people most often mistake for text.
var notText = []struct{ magic, what, hint string }{
	{"PK\x03\x04", "a zip archive or a spreadsheet", "Unpack it, or save the sheet as CSV UTF-8."},
	{"\xd0\xcf\x11\xe0", "an Excel workbook", "Save the sheet as CSV UTF-8."},
	{"PAR1\x15", "a Parquet file", "Export it as JSON Lines or CSV."},
	{"\x28\xb5\x2f\xfd", "compressed with zstd", "Unpack it. Only gzip is read directly."},
	{"\xfd7zXZ", "compressed with xz", "Unpack it. Only gzip is read directly."},
	{gzipMagic, "compressed twice", "Unpack it once."},
	{"version https://git-lfs.", "a Git LFS pointer, not the data", "Run `git lfs pull` in its repository."},
}

// check reads the whole file once, to refuse it if it is not text and to find where its content starts and ends.
func (t *text) check() error {
	unpacked, err := t.unpacked()
	if err != nil {
		return unreadable(err)
	}
	magic, _ := bufio.NewReaderSize(unpacked, 32).Peek(32) // a read error comes up again below
	for _, kind := range notText {
		if bytes.HasPrefix(magic, []byte(kind.magic)) {
			return badinput.Errorf(kind.hint, "%s is %s", t.path, kind.what)
		}
	}
	source, err := t.decoded()
	if err != nil {
		return err
	}
	var first, last []byte
	for buf, line := make([]byte, 8<<10), 1; err == nil; {
		var n int
		n, err = source.Read(buf)
		chunk, _, zero := bytes.Cut(buf[:n], []byte{0})
		line += bytes.Count(chunk, newline)
		switch {
		case zero: // valid UTF-8, but never part of a text file
			return badinput.Errorf(utf8Hint, "%s:%d: a zero byte, so the file is UTF-16 without a byte order mark, UTF-32, or not text", t.path, line)
		case errors.Is(err, encoding.ErrInvalidUTF8):
			return badinput.Errorf(utf8Hint, "%s:%d: the file is not Unicode: this line is not UTF-8, and is ambiguous, since code pages cannot be told apart", t.path, line)
		case err != nil && !errors.Is(err, io.EOF):
			return unreadable(err)
		}
		// The UTF-16 decoder has no strict mode. It writes U+FFFD for half a character, and 0xFE and 0xFF start only its marks.
		if before, _, damaged := bytes.Cut(chunk, []byte("\ufffd")); damaged && magic[0] >= 0xfe {
			return badinput.Errorf(utf8Hint, "%s:%d: the file is UTF-16 but has half a character, so it was cut short or added to in another encoding",
				t.path, line-bytes.Count(chunk[len(before):], newline))
		}
		first = append(first, chunk[:min(n, edgeBytes-len(first))]...)
		last = append(last[max(len(last)-edgeBytes, 0):], chunk[max(n-edgeBytes, 0):]...)
		t.end += int64(n)
	}
	t.trim(first, last)
	return nil
}

var (
	openingFence = regexp.MustCompile(`^\s*\x60{3,}[\w+-]*[ \t]*\n`)
	closingFence = regexp.MustCompile(`\n[ \t]*\x60{3,}\s*$`)
)

// trim takes the file's first and last bytes. It leaves out a repeated byte order mark, the Ctrl-Z that `copy`
// appends on Windows, and the Markdown fence that comes along when a file is copied from a chat or a README.
func (t *text) trim(first, last []byte) {
	head, tail := bytes.TrimLeft(first, byteOrderMark), bytes.TrimSuffix(last, []byte{0x1a})
	if opening, closing := openingFence.Find(head), closingFence.FindIndex(tail); opening != nil && closing != nil {
		head = head[len(opening):]
		tail = tail[:closing[0]+1]
		t.skippedLines = bytes.Count(opening, newline)
	}
	t.start, t.end = int64(len(first)-len(head)), t.end-int64(len(last)-len(tail))
}

// content reads what trim leaves. Blank lines replace the skipped ones, so that line numbers stay those of the file.
func (t *text) content() (io.Reader, error) {
	source, err := t.decoded()
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, source, t.start); err != nil {
		return nil, unreadable(err)
	}
	return io.MultiReader(strings.NewReader(strings.Repeat("\n", t.skippedLines)), io.LimitReader(source, t.end-t.start)), nil
}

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

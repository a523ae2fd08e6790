package input

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/cockroachdb/errors"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"gainsay/internal/base/badinput"
)

// form is what a survey finds out about a file.
type form struct {
	// wide is UTF-16, UTF-32 or nil.
	wide encoding.Encoding
	// western is Windows-1252, which Excel saves plain CSV in.
	western bool
	// The content lies between start and end of what [text.pieces] gives, below blank lines.
	start, end int64
	blank      int
}

const (
	byteOrderMark = "\ufeff"
	pieceBytes    = 64 << 10
	// edgeBytes is how far from either end of a file a fence is looked for.
	edgeBytes = 1 << 10
)

// notText lists the files that people most often take for text.
var notText = []struct{ magic, what, hint string }{
	{"PK\x03\x04", "a zip archive or a spreadsheet", "Unpack it, or save the sheet as CSV UTF-8."},
	{"\xd0\xcf\x11\xe0", "an Excel workbook", "Save the sheet as CSV UTF-8."},
	{"PAR1\x15", "a Parquet file", "Export it as JSON Lines or CSV."},
	{"\x28\xb5\x2f\xfd", "compressed with zstd", "Unpack it. Only gzip is read directly."},
	{"\xfd7zXZ", "compressed with xz", "Unpack it. Only gzip is read directly."},
	{gzipMagic, "compressed twice", "Unpack it once."},
	{"version https://git-lfs.", "a Git LFS pointer, not the data", "Run `git lfs pull` in its repository."},
}

// survey fills in the form of a file that unpacks to size bytes.
func (t *text) survey(size int64) error {
	unpacked, err := t.unpacked()
	if err != nil {
		return unreadable(err)
	}
	magic, _ := bufio.NewReaderSize(unpacked, 32).Peek(32) // an error comes up again below
	for _, kind := range notText {
		if bytes.HasPrefix(magic, []byte(kind.magic)) {
			return badinput.Errorf(kind.hint, "%s is %s", t.path, kind.what)
		}
	}
	if t.wide = wideEncoding(magic); t.wide != nil && size%2 != 0 {
		return badinput.Errorf("Save the file as UTF-8.",
			"%s is UTF-16 but ends in half a character, so it was cut short or added to in another encoding", t.path)
	}
	source, err := t.pieces()
	if err != nil {
		return err
	}
	var first, last []byte
	var seen characters
	for line := 1; ; {
		piece, err := source.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return unreadable(err)
		}
		if at := bytes.IndexByte(piece, 0); at >= 0 {
			return badinput.Errorf("Check that this is the right file, and save it as UTF-8.",
				"%s:%d: a zero byte, so this is not a text file", t.path, line+bytes.Count(piece[:at], newline))
		}
		seen.add(piece, line)
		if seen.strayLine > 0 && seen.notWestern {
			return badinput.Errorf(`Save the file as UTF-8 ("CSV UTF-8" in Excel), or convert it: iconv -f ENCODING -t utf-8`,
				"%s:%d: byte 0x%02X is not UTF-8, nor is the file Windows-1252: it has another encoding, or mixes two", t.path, seen.strayLine, seen.stray)
		}
		first = append(first, piece[:min(len(piece), edgeBytes-len(first))]...)
		last = append(last, ending(piece)...)
		last = ending(last)
		line, t.end = line+bytes.Count(piece, newline), t.end+int64(len(piece))
	}
	t.western = seen.strayLine > 0
	t.trim(first, last)
	return nil
}

func ending(data []byte) []byte { return data[max(len(data)-edgeBytes, 0):] }

// wideEncoding knows UTF-16 without a byte order mark by the zero bytes of its first two characters.
func wideEncoding(magic []byte) encoding.Encoding {
	starts := func(mark string) bool { return bytes.HasPrefix(magic, []byte(mark)) }
	zeros := func(at int) bool {
		return len(magic) >= 4 && magic[at] == 0 && magic[at+2] == 0 && magic[1-at] != 0 && magic[3-at] != 0
	}
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM)
	case starts("\xff\xfe"), zeros(1):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case starts("\xfe\xff"), zeros(0):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// characters tells Windows-1252 from damaged UTF-8 and from other scripts, which it would turn into nonsense.
type characters struct {
	// stray is the first byte that is not UTF-8.
	stray      byte
	strayLine  int
	notWestern bool
	run        int
}

// westernRun is the most bytes beyond ASCII that stand together in Western text, as in « é or é…”.
const westernRun = 3

func (c *characters) add(piece []byte, line int) {
	if utf8.Valid(piece) {
		c.notWestern, c.run = c.notWestern || utf8.RuneCount(piece) < len(piece), 0
		return
	}
	for at, b := range piece {
		if b < utf8.RuneSelf {
			c.run = 0
			continue
		}
		_, size := utf8.DecodeRune(piece[at:])
		c.run++
		c.notWestern = c.notWestern || size > 1 || c.run > westernRun || charmap.Windows1252.DecodeByte(b) == utf8.RuneError
	}
	if c.strayLine == 0 {
		at := firstInvalid(piece)
		c.stray, c.strayLine = piece[at], line+bytes.Count(piece[:at], newline)
	}
}

func firstInvalid(data []byte) int {
	at := 0
	for {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size <= 1 {
			return at
		}
		at += size
	}
}

var (
	openingFence = regexp.MustCompile(`^\s*\x60{3,}[\w+-]*[ \t]*\n`)
	closingFence = regexp.MustCompile(`\n[ \t]*\x60{3,}\s*$`)
)

// trim leaves out byte order marks, the end mark that `copy` appends on Windows,
// and the fence that comes along when a file is copied from a chat or a README.
func (f *form) trim(first, last []byte) {
	head, tail := bytes.TrimLeft(first, byteOrderMark), bytes.TrimSuffix(last, []byte{0x1a})
	if opening, closing := openingFence.Find(head), closingFence.FindIndex(tail); opening != nil && closing != nil {
		head = head[len(opening):]
		tail = tail[:closing[0]+1]
		f.blank = bytes.Count(opening, newline)
	}
	f.start, f.end = int64(len(first)-len(head)), f.end-int64(len(last)-len(tail))
}

// content reads the file as UTF-8 with LF line endings.
func (t *text) content() (io.Reader, error) {
	source, err := t.pieces()
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, source, t.start); err != nil {
		return nil, unreadable(err)
	}
	content := io.MultiReader(strings.NewReader(strings.Repeat("\n", t.blank)), io.LimitReader(source, t.end-t.start))
	if t.western {
		content = charmap.Windows1252.NewDecoder().Reader(content)
	}
	return content, nil
}

// pieces gives a stream LF line endings.
type pieces struct {
	source *bufio.Reader
	unread []byte
}

func (t *text) pieces() (*pieces, error) {
	source, err := t.unpacked()
	if err != nil {
		return nil, unreadable(err)
	}
	if t.wide != nil {
		source = t.wide.NewDecoder().Reader(source)
	}
	return &pieces{source: bufio.NewReaderSize(source, pieceBytes)}, nil
}

var lineEndings = [][]byte{
	[]byte("\r\r\n"), // Python's csv module on Windows
	[]byte("\r\n"),
	[]byte("\r"),
	[]byte("\n" + byteOrderMark), // files joined with cat
}

// next returns a piece that splits no character and no line ending. It is valid until the next call.
func (p *pieces) next() ([]byte, error) {
	piece, err := p.source.Peek(pieceBytes)
	if len(piece) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err == nil {
		piece = piece[:cmp.Or(lastBreak(piece), len(piece))]
	}
	_, _ = p.source.Discard(len(piece)) // cannot fail, since it is buffered
	for _, end := range lineEndings {
		// Looking for the rarest byte first is many times quicker.
		if bytes.IndexByte(piece, bytes.Trim(end, "\n")[0]) >= 0 {
			piece = bytes.ReplaceAll(piece, end, newline)
		}
	}
	return piece, nil
}

func lastBreak(data []byte) int {
	at := len(data) - 1
	for at > 0 && (!utf8.RuneStart(data[at]) || data[at-1] == '\r' || data[at-1] == '\n' && data[at] == byteOrderMark[0]) {
		at--
	}
	return at
}

func (p *pieces) Read(into []byte) (n int, err error) {
	if len(p.unread) == 0 {
		p.unread, err = p.next()
	}
	n = copy(into, p.unread)
	p.unread = p.unread[n:]
	return n, err
}

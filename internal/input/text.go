// Package input is the one layer that reads users' files.
//
// A file gives the same result however it was saved: with gzip, a byte order
// mark, UTF-16 or any line ending, and for tables with any usual separator, a
// title or blank rows. Values stay text. Nothing is guessed: a file that is
// broken, ambiguous or beyond a limit gets a bad-input error with the cause, the
// line and a hint.
package input

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"iter"
	"os"
	"unicode/utf8"

	"github.com/cockroachdb/errors"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"gainsay/internal/badinput"
)

// MaxBytes is the most that one file may hold, before and after decompression.
const MaxBytes = 512 << 20

// ReadFile returns a text file as UTF-8 with LF line endings, undoing gzip, byte
// order marks and UTF-16. Every error is bad input.
func ReadFile(path string) ([]byte, error) { return readFile(path, MaxBytes) }

func readFile(path string, limit int64) ([]byte, error) {
	data, err := readBounded(path, limit)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		if data, err = gunzip(path, data, limit); err != nil {
			return nil, err
		}
	}
	return decode(path, data)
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

var newline = []byte{'\n'}

func lineAt(data []byte, offset int) int {
	return 1 + bytes.Count(data[:min(offset, len(data))], newline)
}

func readBounded(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, badinput.Mark(errors.Mark(errors.Newf("%s does not exist", path), fs.ErrNotExist),
			"Check the path. In a plan, a relative path starts at the plan's folder.")
	case err != nil:
		return nil, unreadable(err)
	case info.IsDir():
		return nil, badinput.Errorf("Name a file inside it.", "%s is a folder, not a file", path)
	case info.Size() > limit:
		return nil, tooLarge(path, limit)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(err)
	}
	defer file.Close()
	// A pipe has no size, so the read needs a bound of its own.
	buf := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := buf.ReadFrom(io.LimitReader(file, limit+1)); err != nil {
		return nil, unreadable(err)
	}
	if int64(buf.Len()) > limit {
		return nil, tooLarge(path, limit)
	}
	return buf.Bytes(), nil
}

func unreadable(err error) error {
	return badinput.Mark(errors.WithStack(err), "Check the path and its permissions.")
}

func tooLarge(path string, limit int64) error {
	return badinput.Errorf("Use a part of the file.", "%s holds more than the limit of %d MiB", path, limit>>20)
}

// gunzip measures the content before it keeps any, so a bomb costs no memory.
func gunzip(path string, packed []byte, limit int64) ([]byte, error) {
	unpack := func(w io.Writer) (int64, error) {
		r, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			return 0, err
		}
		return io.Copy(w, io.LimitReader(r, limit+1))
	}
	size, err := unpack(io.Discard)
	if err != nil {
		return nil, badinput.Mark(errors.Wrapf(err, "%s is a damaged gzip file", path), "Copy or download it again.")
	}
	if size > limit {
		return nil, tooLarge(path, limit)
	}
	buf := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = unpack(buf)
	return buf.Bytes(), errors.Wrapf(err, "unpacking %s", path)
}

// notText lists the files that people most often take for text.
var notText = []struct{ magic, what, hint string }{
	{"PK\x03\x04", "a zip archive or a spreadsheet", "Unpack it, or save the sheet as CSV UTF-8."},
	{"\xd0\xcf\x11\xe0", "an Excel workbook", "Save the sheet as CSV UTF-8."},
	{"PAR1\x15", "a Parquet file", "Export it as JSON Lines or CSV."},
	{"\x28\xb5\x2f\xfd", "compressed with zstd", "Unpack it. Only gzip is read directly."},
	{"\xfd7zXZ", "compressed with xz", "Unpack it. Only gzip is read directly."},
	{"\x1f\x8b", "compressed twice", "Unpack it once."},
	{"version https://git-lfs.", "a Git LFS pointer, not the data", "Run `git lfs pull` in its repository."},
}

func decode(path string, data []byte) ([]byte, error) {
	for _, kind := range notText {
		if bytes.HasPrefix(data, []byte(kind.magic)) {
			return nil, badinput.Errorf(kind.hint, "%s is %s", path, kind.what)
		}
	}
	data, err := narrow(data)
	if err != nil {
		return nil, badinput.Mark(errors.Wrapf(err, "reading %s", path), "Save the file as UTF-8.")
	}
	data = bytes.TrimLeft(data, "\ufeff")
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\r\n"), newline) // Python's csv module on Windows
		data = bytes.ReplaceAll(data, []byte("\r\n"), newline)
		data = bytes.ReplaceAll(data, []byte("\r"), newline)
	}
	data = bytes.TrimSuffix(data, []byte{0x1a}) // the end mark that `copy` appends on Windows
	if bytes.Contains(data, []byte("\n\ufeff")) {
		data = bytes.ReplaceAll(data, []byte("\n\ufeff"), newline) // files joined with cat
	}
	if at := bytes.IndexByte(data, 0); at >= 0 {
		return nil, badinput.Errorf("Check that this is the right file, and save it as UTF-8.",
			"%s:%d: a zero byte, so this is not a text file", path, lineAt(data, at))
	}
	if !utf8.Valid(data) {
		at := firstInvalid(data)
		return nil, badinput.Errorf("Save the file as UTF-8 (\"CSV UTF-8\" in Excel), or convert it: iconv -f windows-1252 -t utf-8",
			"%s:%d: byte 0x%02X is not UTF-8, and the file does not say what its encoding is", path, lineAt(data, at), data[at])
	}
	return data, nil
}

// narrow turns UTF-16 and UTF-32 into UTF-8. Without a byte order mark, UTF-16
// shows in the zero bytes of its first two characters.
func narrow(data []byte) ([]byte, error) {
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	zeros := func(at int) bool {
		return len(data) >= 4 && data[at] == 0 && data[at+2] == 0 && data[1-at] != 0 && data[3-at] != 0
	}
	order := unicode.LittleEndian
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM).NewDecoder().Bytes(data)
	case starts("\xff\xfe"), zeros(1):
	case starts("\xfe\xff"), zeros(0):
		order = unicode.BigEndian
	default:
		return data, nil
	}
	if len(data)%2 != 0 {
		return nil, errors.New("it is UTF-16 but ends in half a character, so it was cut short or added to in another encoding")
	}
	return unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(data)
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

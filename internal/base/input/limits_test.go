package input

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/limit"
	"gainsay/internal/dev/testenv"
)

func TestAFileBeyondALimitIsRefusedAtItsLine(t *testing.T) {
	var keys strings.Builder
	for i := range limit.Columns + 1 {
		keys.WriteString(`"` + strconv.Itoa(i) + `":1,`)
	}
	for want, content := range map[string]string{
		":3: the record that starts here is longer than the limit of 16 MiB": "a,b\n1,2\n\"" + strings.Repeat(strings.Repeat("x", 1023)+"\n", limit.RowBytes>>10+1),
		`:2: the record that starts here has "," more often`:                 "a,b\n" + strings.Repeat(",", limit.RecordParts+1),
		`:2: the record that starts here has "{" more often`:                 "{\"a\":1}\n{\"a\":\"" + strings.Repeat("{", limit.RecordParts) + `"}`,
		":1: the header has more than the limit":                             "a" + strings.Repeat(",", limit.Columns),
		":1: the record has more than the limit":                             "{" + keys.String() + `"a":1}`,
	} {
		switch _, err := Rows(save(t, content), "a"); {
		case !badinput.Is(err):
			t.Errorf("want bad input, got %v", err)
		case !strings.Contains(err.Error(), want):
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestKeptRowsAreRefusedBeyondTheMemoryLimit(t *testing.T) {
	var kept Kept
	within, beyond := kept.Add("f", Row{Line: 1}, limit.KeptBytes), kept.Add("f", Row{Line: 2}, 1)
	switch {
	case within != nil:
		t.Errorf("exactly the limit was refused: %v", within)
	case !badinput.Is(beyond):
		t.Errorf("one byte more gave %v, want bad input", beyond)
	case !strings.HasPrefix(beyond.Error(), "f:2: "):
		t.Errorf("%q does not start with the file and line 2", beyond)
	}
}

func TestAPipeIsReadLikeAFile(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	_, _ = w.WriteString(zipped("Title\na;b\n1;2\n"))
	_ = w.Close()
	if rows, err := Rows("/dev/fd/"+strconv.Itoa(int(r.Fd())), "b"); err != nil || len(rows) != 1 || rows[0].Fields["b"] != "2" {
		t.Errorf("got %v, %v", rows, err)
	}
}

func TestASocketOnStandardInputIsCheckedLikeAFile(t *testing.T) {
	read := func(text string) ([]byte, error) {
		ends := testenv.Must(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0))
		testenv.Must(syscall.Write(ends[1], []byte(text)))
		testenv.Check(t, syscall.Close(ends[1]))
		defer func(original *os.File) { os.Stdin = original }(os.Stdin)
		os.Stdin = os.NewFile(uintptr(ends[0]), "/dev/stdin")
		defer os.Stdin.Close()
		return ReadAtMost("/dev/stdin", 1<<10)
	}
	if got, err := read("\ufeffcafé\r\n"); err != nil || string(got) != "café\n" {
		t.Errorf("UTF-8: got %q, %v, want %q", got, err, "café\n")
	}
	const want = "/dev/stdin:1: the file is not Unicode"
	if _, err := read("caf\xe9\n"); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("Latin-1: got %v, want %q", err, want)
	}
}

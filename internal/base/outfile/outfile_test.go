package outfile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
)

func TestOldContentsAreKeptUntilNewOnesAreWritten(t *testing.T) {
	const absent = "(no file)"
	failure := errors.New("no luck")
	for name, c := range map[string]struct {
		old, written string
		err          error
		want         string
	}{
		"shorter contents":             {"a long text", "short", nil, "short"},
		"empty contents":               {"stale", "", nil, ""},
		"empty contents in a new file": {absent, "", nil, ""},
		"a failure":                    {"precious", "half", failure, "precious"},
		"a late failure":               {"precious", strings.Repeat("x", 3*bufferBytes), failure, "precious"},
		"a failure in a new file":      {absent, "half", failure, absent},
	} {
		path := filepath.Join(t.TempDir(), "out")
		if c.old != absent {
			testenv.Check(t, os.WriteFile(path, []byte(c.old), 0o600))
		}
		err := Write(path, nil, func(w io.Writer) error {
			fmt.Fprint(w, c.written)
			return c.err
		})
		got, readErr := os.ReadFile(path)
		if readErr != nil {
			got = []byte(absent)
		}
		if !errors.Is(err, c.err) || string(got) != c.want {
			t.Errorf("%s: the file holds %.20q, want %q; the error is %v", name, got, c.want, err)
		}
		if left := testenv.Must(filepath.Glob(filepath.Join(filepath.Dir(path), ".*"))); len(left) > 0 {
			t.Errorf("%s: %v is left behind", name, left)
		}
	}
}

func TestAPathInAMissingFolderIsBadInput(t *testing.T) {
	switch _, err := Open("--records", filepath.Join(t.TempDir(), "gone", "out"), nil); {
	case !badinput.Is(err):
		t.Errorf("want bad input, got %v", err)
	case !strings.HasPrefix(err.Error(), "--records"):
		t.Errorf("%q does not start with the flag", err)
	}
}

func textOf(path string) string { return string(testenv.Must(os.ReadFile(path))) }

// This is the state in which a kill leaves the file.
func TestTheOldFileIsWholeUntilClose(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	testenv.Check(t, os.WriteFile(path, []byte("old"), 0o600))
	f := testenv.Must(Open("-o", path, nil))
	defer f.Discard()
	fmt.Fprint(f, "new")
	testenv.Check(t, f.Sync())
	testenv.Equal(t, "before Close", textOf(path), "old")
	testenv.Check(t, f.Close())
	testenv.Equal(t, "after Close", textOf(path), "new")
}

func TestLinksAndModesOutliveAReplacement(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Check(t, errors.Join(os.MkdirAll("a/b", 0o700), os.WriteFile("a/file", nil, 0o600), os.Chmod("a/file", 0o660),
		os.Symlink("a/b", "folder"), os.Symlink("../file", "a/b/link"), os.Symlink("folder/link", "chain"), os.Symlink("a/new", "dangling")))
	for link, target := range map[string]string{"chain": "a/file", "dangling": "a/new"} {
		testenv.Check(t, WriteText(link, nil, []byte(link)))
		testenv.Equal(t, target, textOf(target), link)
		testenv.Equal(t, "the type of "+link, testenv.Must(os.Lstat(link)).Mode().Type(), os.ModeSymlink)
	}
	testenv.Equal(t, "the mode", testenv.Must(os.Stat("a/file")).Mode(), 0o660)
}

func TestPipesAndDescriptorsAreWrittenInPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Check(t, syscall.Mkfifo("pipe", 0o600))
	read := make(chan string)
	go func() { read <- textOf("pipe") }()
	testenv.Check(t, WriteText("pipe", nil, []byte("through")))
	testenv.Equal(t, "the pipe's text", <-read, "through")

	log := testenv.Must(os.Create("log"))
	defer log.Close()
	fmt.Fprint(log, "first ")
	testenv.Check(t, WriteText(fmt.Sprint("/dev/fd/", log.Fd()), nil, []byte("second")))
	testenv.Equal(t, "the descriptor's file", textOf("log"), "first second")
}

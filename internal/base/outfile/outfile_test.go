package outfile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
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
		"a failure in a new file":      {absent, "half", failure, absent},
	} {
		path := filepath.Join(t.TempDir(), "out")
		if c.old != absent {
			testenv.Check(t, os.WriteFile(path, []byte(c.old), 0o600))
		}
		err := Write(path, func(w io.Writer) error {
			fmt.Fprint(w, c.written)
			return c.err
		})
		got, readErr := os.ReadFile(path)
		if readErr != nil {
			got = []byte(absent)
		}
		if !errors.Is(err, c.err) || string(got) != c.want {
			t.Errorf("%s: the file holds %q, want %q; the error is %v", name, got, c.want, err)
		}
	}
}

func TestAPathInAMissingFolderIsBadInput(t *testing.T) {
	switch _, err := Open("--records", filepath.Join(t.TempDir(), "gone", "out")); {
	case !badinput.Is(err):
		t.Errorf("want bad input, got %v", err)
	case !strings.HasPrefix(err.Error(), "--records"):
		t.Errorf("%q does not start with the flag", err)
	}
}

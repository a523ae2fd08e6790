// Package exchangetest makes sources and reads imports for the tests of formats.
package exchangetest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/exchange"
)

// Source writes the files into a new folder, and opens the one named, or the folder for ".".
func Source(t testing.TB, files map[string]string, name string) *exchange.Source {
	t.Helper()
	dir := t.TempDir()
	for file, text := range files {
		path := filepath.Join(dir, file)
		testenv.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testenv.Check(t, os.WriteFile(path, []byte(text), 0o600))
	}
	source, err := exchange.Open(filepath.Join(dir, name))
	testenv.Check(t, err)
	return source
}

// WantStatuses checks that an import succeeded, with those statuses by question.
func WantStatuses(t testing.TB, im *exchange.Import, err error, want string) {
	t.Helper()
	testenv.Check(t, err)
	var got []string
	for _, a := range im.Answers {
		got = append(got, string(a.Status))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %s, want [%s]", got, want)
	}
}

// WantRefusal checks for bad input whose message holds the text.
func WantRefusal(t testing.TB, err error, text string) {
	t.Helper()
	if !badinput.Is(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("want a refusal with %q, got %v", text, err)
	}
}

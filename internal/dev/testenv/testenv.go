// Package testenv holds what the tests of many packages share. It also finds
// the programs and data that only some tests need. Such a test skips if they are
// missing, unless GAINSAY_NO_SKIP is set, as it is in CI.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// SharedData returns the path of a file or folder in the reference data that
// lies beside the repository.
func SharedData(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(t), "..", "shared", "data", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		Missing(t, "the reference data "+name)
	}
	return path
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "the program "+name)
	}
	return path
}

// Missing ends a test that cannot run without the thing named.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("GAINSAY_NO_SKIP") != "" {
		t.Fatalf("%s is missing, and GAINSAY_NO_SKIP is set", what)
	}
	t.Skipf("%s is missing", what)
}

// Root returns the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	Check(t, err)
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			t.Fatal("no go.mod above the working directory")
		}
		dir = parent
	}
}

// Eventually waits until holds reports true. Its limit is there only to end a
// test that would hang, so it is far beyond what a loaded machine needs.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Must returns the value of a step that only prepares a test. It panics on an
// error, since a call with two results cannot be passed along with a *testing.T.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("%+v", err))
	}
	return value
}

// Check ends the test if a step that has no value failed.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%+v", err)
	}
}

// Equal fails the test, and lets it go on, unless got is want. The message names what was compared.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

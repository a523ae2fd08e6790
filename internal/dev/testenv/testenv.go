// Package testenv holds what the tests of many packages share. It also finds
// the programs and data that only some tests need. Such a test skips if they are
// missing, unless GAINSAY_NO_SKIP is set, as it is in CI.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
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

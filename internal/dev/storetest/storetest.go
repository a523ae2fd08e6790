// Package storetest gives tests a real store.
package storetest

import (
	"testing"

	"gainsay/events/store"
	"gainsay/internal/dev/testenv"
)

// Open returns an embedded store in a temporary folder, and closes it when the test ends.
func Open(t testing.TB) *store.Store {
	t.Helper()
	return OpenDir(t, t.TempDir())
}

// OpenDir is Open on a given folder, which may be a store already.
func OpenDir(t testing.TB, dir string) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), store.Options{Dir: dir, Create: true})
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, s.Close()) })
	return s
}

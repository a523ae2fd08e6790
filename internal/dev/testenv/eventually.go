package testenv

import (
	"testing"
	"time"
)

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

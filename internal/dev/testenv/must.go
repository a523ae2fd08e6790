package testenv

import (
	"fmt"
	"testing"
)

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

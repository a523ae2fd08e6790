package testenv

import (
	"fmt"
	"testing"
)

// Must returns the value of a step that only prepares a test. It panics on an
// error, since Go lets no *testing.T stand beside a call with two results.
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

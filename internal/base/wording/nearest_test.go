package wording_test

import (
	"testing"

	"gainsay/internal/base/wording"
)

func TestOnlyATypoOrAPartOfAWordIsNear(t *testing.T) {
	known := []string{"concurrency", "rate", "request_timeout"}
	for _, c := range []struct {
		word, best string
		near       bool
	}{
		{"concurency", "concurrency", true},
		{"timeout", "request_timeout", true},
		{"zone", "rate", false},
	} {
		if best, near := wording.Nearest(c.word, known); best != c.best || near != c.near {
			t.Errorf("%s: got %s (near: %t), want %s (near: %t)", c.word, best, near, c.best, c.near)
		}
	}
}

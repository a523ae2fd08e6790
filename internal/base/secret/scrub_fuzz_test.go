package secret_test

import (
	"slices"
	"strings"
	"testing"

	"gainsay/internal/base/secret"
)

func FuzzNoValueSurvivesHoweverOutputIsCut(f *testing.F) {
	f.Add("key=ababab bab", "abab", "bab", uint8(2))
	f.Fuzz(func(t *testing.T, output, a, b string, size uint8) {
		values := []string{a, b}
		whole := secret.Scrub(output, values)
		var cut strings.Builder
		w := secret.NewScrubber(&cut, values)
		for piece := range slices.Chunk([]byte(output), int(size)+1) {
			_, _ = w.Write(piece)
		}
		if _ = w.Close(); cut.String() != whole {
			t.Errorf("%q in pieces, and %q whole", &cut, whole)
		}
		for clear := range strings.SplitSeq(whole, "[secret]") {
			if a != "" && strings.Contains(clear, a) || b != "" && strings.Contains(clear, b) {
				t.Errorf("%q is left", clear)
			}
		}
	})
}

package wording

import "testing"

func TestCount(t *testing.T) {
	for want, got := range map[string]string{
		"0 pairs":          Count(0, "pair"),
		"1 launch":         Count(1, "launch"),
		"2 launches":       Count(2, "launch"),
		"1000 fresh pairs": Count(1000, "fresh pair"),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

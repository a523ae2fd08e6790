package secret_test

import (
	"strings"
	"testing"

	"gainsay/internal/base/secret"
)

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func FuzzNoValueSurvives(f *testing.F) {
	f.Add("key=ababab bab", "abab", "bab")
	f.Add(`a?key=b%20c\\"d "X_PASS": 'e' Authorization: Bearer f http://g:h@i`+"\x1b[0m\n", "", "c")
	f.Fuzz(func(t *testing.T, output, a, b string) {
		// A value is masked a line at a time, without the space round it.
		if a, b = strings.TrimSpace(a), strings.TrimSpace(b); strings.ContainsAny(a+b, "\r\n") || strings.Contains(output, "${secret:") || isNumber(a) || isNumber(b) {
			t.Skip()
		}
		for clear := range strings.SplitSeq(secret.Scrub(output, []string{a, b}), "[secret]") {
			if a != "" && strings.Contains(clear, a) || b != "" && strings.Contains(clear, b) {
				t.Errorf("%q is left", clear)
			}
		}
	})
}

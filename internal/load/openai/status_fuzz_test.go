package openai

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzAnErrorBodyGivesOneLineWithoutTheKey(f *testing.F) {
	const key = "sk-1"
	f.Add([]byte(`{"error": {"message": "bad key \u0073k-1\n\u001b[0m"}}`))
	f.Add([]byte("<html>sk\xff-1"))
	f.Fuzz(func(t *testing.T, body []byte) {
		got := Target{APIKey: key}.ErrorMessage(body)
		if strings.Contains(got, key) || !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) || len(got) > maxMessage+len("…") {
			t.Errorf("got %q", got)
		}
	})
}

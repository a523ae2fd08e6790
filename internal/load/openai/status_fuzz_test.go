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
		switch {
		case strings.Contains(got, key):
			t.Errorf("%q holds the key", got)
		case !utf8.ValidString(got):
			t.Errorf("%q is not UTF-8", got)
		case strings.ContainsFunc(got, unicode.IsControl):
			t.Errorf("%q holds a control character", got)
		case len(got) > maxMessage+len("…"):
			t.Errorf("the message is %d bytes long", len(got))
		}
	})
}

package wording

import "testing"

func TestControlCharactersOtherThanNewlinesAreEscaped(t *testing.T) {
	if got, want := Printable("a\x1b[2J\r\u009bb\tc\nd"), `a\x1b[2J\r\u009bb c`+"\nd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

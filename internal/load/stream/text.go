package stream

import (
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Text measures the text of a reply, without a tokenizer.
type Text struct {
	// Bytes is its length, with JSON's escapes undone. Visible leaves out white space and characters of no width.
	Bytes, Visible int
	// Words counts the stretches that follow a space. A tokenizer gives each at least one token.
	Words int
	// Pieces is a high estimate of its tokens: one for every four lower-case letters in a row, and one for each other byte,
	// except that a single space joins what follows it.
	Pieces int

	letters    int // how many lower-case letters the text ends in
	afterSpace bool
}

// add takes the contents of a JSON string.
func (t *Text) add(s []byte) {
	for len(s) > 0 {
		c, size, width := rune(s[0]), 1, 1
		switch {
		case c == '\\':
			c, size, width = unescape(s)
		case c >= utf8.RuneSelf:
			c, size = utf8.DecodeRune(s)
			width = size
		}
		s = s[width:]
		t.Bytes += size
		if c > ' ' && (c < utf8.RuneSelf || !unicode.In(c, unicode.White_Space, unicode.Cf)) {
			t.Visible += size
		}
		if t.afterSpace && c != ' ' {
			t.Words++
		}
		if 'a' <= c && c <= 'z' {
			if t.letters%4 == 0 {
				t.Pieces++
			}
			t.letters++
		} else {
			if c != ' ' || t.afterSpace {
				t.Pieces += size
			}
			t.letters = 0
		}
		t.afterSpace = c == ' '
	}
}

// unescape reads the escape that s starts with. size is the bytes of UTF-8 that it stands for, and width its own.
// A control character reads as a line feed.
func unescape(s []byte) (c rune, size, width int) {
	switch {
	case len(s) < 2:
		return '\\', 1, 1
	case s[1] == '"' || s[1] == '\\' || s[1] == '/':
		return rune(s[1]), 1, 2
	case s[1] != 'u' || len(s) < 6:
		return '\n', 1, 2
	}
	for _, digit := range s[2:6] {
		c = c<<4 | rune(digit&0xf+9*(digit>>6))&0xf
	}
	if utf16.IsSurrogate(c) {
		return c, 2, 6
	}
	return c, utf8.RuneLen(c), 6
}

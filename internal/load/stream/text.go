package stream

// Text measures the text of a reply, without a tokenizer.
type Text struct {
	// Bytes is its length, with JSON's escapes undone.
	Bytes int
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
	for i := 0; i < len(s); i++ {
		c, size := s[i], 1
		if c == '\\' {
			i, size = skipEscape(s, i)
		}
		t.Bytes += size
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

// skipEscape returns the index of the last byte of the escape at s[i], and how many bytes of UTF-8 it stands for.
func skipEscape(s []byte, i int) (last, size int) {
	if i+5 >= len(s) || s[i+1] != 'u' {
		return i + 1, 1
	}
	switch code := s[i+2 : i+6]; {
	case code[0] == '0' && code[1] == '0' && code[2] < '8':
		return i + 5, 1
	case code[0] == '0' && code[1] < '8', code[0]|0x20 == 'd' && code[1] >= '8': // the latter is half of a surrogate pair
		return i + 5, 2
	}
	return i + 5, 3
}

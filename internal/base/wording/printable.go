package wording

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable replaces the control characters in s, other than newlines, with their Go escapes, and
// tabs with spaces. Text from a plan or a server then cannot move a terminal's cursor or hide itself.
func Printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '\t':
			b.WriteByte(' ')
		case r != '\n' && unicode.IsControl(r):
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

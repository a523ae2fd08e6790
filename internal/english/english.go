// Package english makes nouns agree with numbers. The gate records text made
// with it, and verify makes that text again, so what it returns for a noun in
// use must not change.
package english

import (
	"strconv"
	"strings"
)

// Count writes a number with its noun: "1 pair", "3 launches".
func Count(n int, noun string) string { return strconv.Itoa(n) + " " + Plural(n, noun) }

// Plural returns the form that a regular noun takes after n.
func Plural(n int, noun string) string {
	switch {
	case n == 1:
		return noun
	case strings.HasSuffix(noun, "ch"):
		return noun + "es"
	}
	return noun + "s"
}

package input

import (
	"bytes"
	"regexp"
)

// pythonToken matches a string, so as to pass over it, or one of the words that
// Python writes for a number which JSON lacks.
var pythonToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|NaN`)

// StandardJSON turns the NaN and Infinity that Python writes into null. Lines keep their numbers.
func StandardJSON(text []byte) []byte {
	if !bytes.Contains(text, []byte("NaN")) && !bytes.Contains(text, []byte("Infinity")) {
		return text
	}
	return pythonToken.ReplaceAllFunc(text, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return []byte("null")
	})
}

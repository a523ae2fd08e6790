package input

import (
	"bytes"
	"regexp"
)

// pythonToken matches NaN and Infinity, and also whole strings, so that those words are not replaced inside one.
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

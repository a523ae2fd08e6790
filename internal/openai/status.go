package openai

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"unicode"
)

// maxMessage bounds, in bytes, how much of a server's message is kept.
const maxMessage = 400

// StatusError is an answer with an HTTP status other than 2xx.
type StatusError struct {
	Code int
	// Message is the server's own explanation. It may be empty.
	Message string
}

func (e *StatusError) Error() string {
	status := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Code, http.StatusText(e.Code)))
	if e.Message == "" || e.Message == http.StatusText(e.Code) {
		return status
	}
	return status + ": " + e.Message
}

// ErrorMessage finds the explanation in an error body of any engine's shape.
// The result is one short printable line without the API key.
func (t Target) ErrorMessage(body []byte) string {
	// Broken bytes go first, since dropping them could join the halves of a key.
	text := strings.ToValidUTF8(explanation(body, 0), "")
	if t.APIKey != "" {
		text = strings.ReplaceAll(text, t.APIKey, "[secret]")
	}
	cut := len(text) > maxMessage
	if cut {
		text = text[:maxMessage]
	}
	text = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " ")
	if cut {
		text += "…"
	}
	return text
}

func explanation(body []byte, depth int) string {
	var text string
	if json.Unmarshal(body, &text) == nil {
		return text
	}
	var shape struct{ Error, Message, Detail json.RawMessage }
	if depth < 3 && json.Unmarshal(body, &shape) == nil {
		for _, inner := range []json.RawMessage{shape.Message, shape.Error, shape.Detail} {
			if text := explanation(inner, depth+1); text != "" {
				return text
			}
		}
	}
	return string(body)
}

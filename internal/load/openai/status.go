package openai

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/secret"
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

// Status returns the HTTP status that an error carries. It is 0 when the server did not answer, or err is nil.
func Status(err error) int {
	if status := (*StatusError)(nil); errors.As(err, &status) {
		return status.Code
	}
	return 0
}

// KeyRefused reports whether the server wants another API key.
func KeyRefused(err error) bool {
	return Status(err) == http.StatusUnauthorized || Status(err) == http.StatusForbidden
}

// RouteMissing reports whether the server lacks the route, or the model, that was asked for.
func RouteMissing(err error) bool {
	return slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, Status(err))
}

// inherited are the credentials in this process's environment, which a server that was started from it could repeat.
var inherited = sync.OnceValue(func() []string { return slices.Clip(secret.ValuesIn(os.Environ())) })

// ErrorMessage finds the explanation in an error body of any engine's shape.
// The result is one short printable line without the API key or any other credential.
func (t Target) ErrorMessage(body []byte) string {
	// Broken bytes go first, since dropping them could join the halves of a key.
	text := strings.ToValidUTF8(explanation(body, 0), "")
	text = secret.Scrub(text[:min(len(text), maxMessage+secret.Longest)], append(inherited(), t.APIKey))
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

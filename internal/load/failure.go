package load

import (
	"crypto/tls"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/load/openai"
	"gainsay/internal/load/stream"
	"gainsay/internal/load/transport"
)

// failure is why one request failed.
type failure struct {
	message        string
	took           time.Duration
	status         int // when the server rejected the request
	notEventStream bool
	timedOut       bool
	dial           error
}

func (s *sender) failureOf(out *transport.Outcome) *failure {
	fault := out.Fault
	f := &failure{
		message: fault.What, took: out.End - out.Sent, dial: out.DialError,
		notEventStream: fault.Kind == stream.Foreign, timedOut: strings.HasSuffix(fault.What, s.timedOut.Error()),
	}
	words := s.target.ErrorMessage(fault.Body)
	if fault.Kind == stream.Rejected {
		f.status = out.Status
		f.message = (&openai.StatusError{Code: out.Status, Message: words}).Error()
	} else if words != "" {
		f.message += ": " + words
	}
	return f
}

func (f *failure) Error() string { return f.message }

// persistent reports whether the same request would most likely fail again.
func (f *failure) persistent() bool {
	rejected := f.status > 0 && f.status < 500 && f.status != http.StatusRequestTimeout && f.status != http.StatusTooManyRequests
	return rejected || f.status == http.StatusNotImplemented || f.notEventStream || f.dial != nil || f.tooLong()
}

// wrongTarget reports whether the URL or the API key is at fault, so that every other request would fail too.
func (f *failure) wrongTarget() bool {
	redirected := f.status/100 == 3
	noRoute := f.status == http.StatusNotFound || f.status == http.StatusMethodNotAllowed
	return f.dial != nil || f.notEventStream || redirected || noRoute || f.keyRefused()
}

func (f *failure) keyRefused() bool {
	return f.status == http.StatusUnauthorized || f.status == http.StatusForbidden
}

// tooLong recognises each engine's words for a prompt that does not fit.
func (f *failure) tooLong() bool {
	message := strings.ToLower(f.message)
	for _, words := range []string{"context size", "context length", "context window", "max_model_len", "maximum model length", "too long"} {
		if strings.Contains(message, words) {
			return true
		}
	}
	return f.status == http.StatusRequestEntityTooLarge
}

// explain adds a hint on what the user can do.
func (f *failure) explain(cfg Config) error {
	var certificate *tls.CertificateVerificationError
	var notTLS tls.RecordHeaderError
	hint := "the server's log should say more"
	switch {
	case errors.Is(f.dial, syscall.EMFILE):
		hint = "each stream needs a file descriptor: raise the hard limit (ulimit -Hn) or lower the concurrency"
	case errors.As(f.dial, &certificate):
		hint = "to trust a private authority, add it to the system's certificates or, on Linux, name its file in SSL_CERT_FILE"
	case errors.As(f.dial, &notTLS):
		hint = "the server does not speak TLS: try http://"
	case f.dial != nil:
		hint = "check the URL's host and port, and that the server is running"
	case f.keyRefused() && cfg.Target.APIKey == "":
		hint = "the server wants an API key: name its variable, as in --api-key-env OPENAI_API_KEY"
	case f.keyRefused():
		hint = "the server did not accept the API key"
	case f.tooLong():
		hint = "the prompt and reply must fit the model's context: lower input_tokens or output_tokens, scale a trace down, or give the server a longer context"
	case f.timedOut:
		hint = "raise request_timeout, or lower the load"
	case f.wrongTarget():
		hint = "check that the URL is the root of an OpenAI-compatible server, and that it has this model and API (chat or completions)"
	}
	return errors.WithHint(f, hint)
}

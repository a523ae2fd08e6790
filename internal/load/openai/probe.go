package openai

import (
	"context"
	"net/http"
	"regexp"
)

// A probe's reply is searched and not parsed as JSON, because some servers stream it even when asked not to.
var (
	hasChoice         = regexp.MustCompile(`"choices"\s*:\s*\[\s*\{`)
	systemFingerprint = regexp.MustCompile(`"system_fingerprint"\s*:\s*"([^"\\]{1,200})"`)
)

// Probe asks for one token, which is the only proof of readiness that every
// engine gives, and returns the reply's system_fingerprint, if any. It tries the
// other route when the server refuses the first. An empty Model is left out.
// A reply that holds no completion is a *StatusError with the code 200.
func (t Target) Probe(ctx context.Context, completionsFirst bool) (fingerprint string, err error) {
	fingerprint, first := t.probeOn(ctx, completionsFirst)
	if Status(first) == 0 {
		return fingerprint, first
	}
	if fingerprint, second := t.probeOn(ctx, !completionsFirst); second == nil || RouteMissing(first) && !RouteMissing(second) {
		return fingerprint, second
	}
	return "", first
}

func (t Target) probeOn(ctx context.Context, completions bool) (fingerprint string, err error) {
	body := struct {
		Model     string    `json:"model,omitempty"`
		Messages  []Message `json:"messages,omitempty"`
		Prompt    string    `json:"prompt,omitempty"`
		MaxTokens int       `json:"max_tokens"`
	}{Model: t.Model, MaxTokens: 1}
	path := ChatPath
	if completions {
		path, body.Prompt = CompletionsPath, "Hello"
	} else {
		body.Messages = []Message{{"user", "Hello"}}
	}
	var reply []byte
	if err := t.Post(ctx, path, body, &reply); err != nil {
		return "", err
	}
	if !hasChoice.Match(reply) {
		return "", &StatusError{Code: http.StatusOK, Message: path + " gave no completion: " + t.ErrorMessage(reply)}
	}
	if found := systemFingerprint.FindSubmatch(reply); found != nil {
		fingerprint = string(found[1])
	}
	return fingerprint, nil
}

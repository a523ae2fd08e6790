package cli

import (
	"net/url"

	"gainsay/internal/base/secret"
	"gainsay/internal/load/openai"
)

// IsAnothersKey reports whether a key has the shape of a hosted service's, and the server is neither OpenAI's nor on this machine.
// Many shells export OPENAI_API_KEY for OpenAI itself, so such a key is sent only when the user names its variable.
func IsAnothersKey(key, server string) bool {
	if u, err := url.Parse(server); err == nil && u.Hostname() == "api.openai.com" || openai.OnLoopback(server) {
		return false
	}
	return len(secret.TokensIn(key, nil)) > 0
}

package cli

import (
	"net"
	"net/url"

	"gainsay/internal/base/secret"
)

// IsAnothersKey reports whether a key has the shape of a hosted service's, and the server is neither OpenAI's nor on this machine.
// Many shells export OPENAI_API_KEY for OpenAI itself, so such a key is sent only when the user names its variable.
func IsAnothersKey(key, server string) bool {
	u, err := url.Parse(server)
	if err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback() || u.Hostname() == "api.openai.com") {
		return false
	}
	return len(secret.TokensIn(key, nil)) > 0
}

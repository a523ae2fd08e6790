package openai

import (
	"net"
	"net/url"
)

// OnLoopback reports whether a server's URL names localhost or a loopback address.
func OnLoopback(root string) bool {
	u, err := url.Parse(root)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

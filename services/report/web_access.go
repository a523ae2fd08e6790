package report

import (
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"gainsay/services/report/internal/page"
)

// WebConfig says who may see the web view.
type WebConfig struct {
	// Listen is the address that the handler is served on.
	Listen netip.AddrPort
	// Token must come with every request, as a bearer token, or once as ?token=. It may be empty only on loopback.
	Token string
	// Trusts says whether a client may see a view that has no token. If it is nil, all may.
	Trusts func(client netip.AddrPort) bool
	// Hosts are the names that the view answers to, besides localhost and its addresses.
	Hosts  []string
	Logger *slog.Logger
}

// guard sets the security headers of every reply, and refuses a request with a foreign Host header, without the
// token, or from a client that is not trusted.
func (c WebConfig) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", page.Policy()+"; frame-ancestors 'none'")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		client, _ := netip.ParseAddrPort(r.RemoteAddr) // net/http always sets it to an IP address and a port
		switch query := r.URL.Query(); {
		case !c.answersTo(r.Host):
			http.Error(w, "gainsay ui does not answer to that host name. Use its address, or start it with --allow-host NAME.", http.StatusMisdirectedRequest)
		case c.Token != "" && c.matches(query.Get("token")):
			// The token moves to a cookie, so that it stays out of the address bar and of copied links.
			http.SetCookie(w, &http.Cookie{Name: c.cookie(), Value: url.QueryEscape(c.Token), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
			query.Del("token")
			http.Redirect(w, r, (&url.URL{Path: "/" + strings.TrimLeft(r.URL.Path, `/\`), RawQuery: query.Encode()}).String(), http.StatusSeeOther)
		case c.Token != "" && !c.admits(r):
			h.Set("WWW-Authenticate", "Bearer")
			http.Error(w, "This view needs its token. Open the link that gainsay ui printed when it started.", http.StatusUnauthorized)
		case c.Token == "" && c.Trusts != nil && !c.Trusts(client):
			http.Error(w, "This view belongs to another user of the machine. To share it, or to put it behind a proxy, start it with GAINSAY_UI_TOKEN set.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// answersTo reports whether a Host header names this server. Any other name may be a DNS rebinding attack, in which a
// web page points its own name at this address in order to read it. The port is not compared, because a tunnel changes
// it.
func (c WebConfig) answersTo(header string) bool {
	host, _, err := net.SplitHostPort(header)
	if err != nil {
		host = strings.Trim(header, "[]")
	}
	named := func(name string) bool { return host != "" && strings.EqualFold(name, host) }
	if named("localhost") || slices.ContainsFunc(c.Hosts, named) {
		return true
	}
	ip, err := netip.ParseAddr(host)
	return err == nil && (ip.IsLoopback() || !c.Listen.Addr().IsLoopback())
}

// cookie returns the cookie's name. It includes the port, because a browser shares cookies between all the ports of a
// host.
func (c WebConfig) cookie() string {
	_, port, _ := net.SplitHostPort(c.Listen.String())
	return "gainsay-token-" + port
}

func (c WebConfig) admits(r *http.Request) bool {
	if bearer, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok && c.matches(bearer) {
		return true
	}
	cookie, err := r.Cookie(c.cookie())
	if err != nil {
		return false
	}
	token, err := url.QueryUnescape(cookie.Value)
	return err == nil && c.matches(token)
}

func (c WebConfig) matches(token string) bool {
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(c.Token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

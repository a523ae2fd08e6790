package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"gainsay/services/report/internal/page"
)

// Access says who may see the pages.
type Access struct {
	// Listen is the address that the server is bound to.
	Listen netip.AddrPort
	// Token, unless empty, must come with every request.
	Token string
	// Hosts are further names that the server goes by.
	Hosts []string
}

// guard sets the security headers of every reply, and refuses a request with a foreign Host header or without the
// token.
func (a Access) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", page.Policy()+"; frame-ancestors 'none'")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		switch query := r.URL.Query(); {
		case !a.answersTo(r.Host):
			http.Error(w, "gainsay ui does not answer to that host name. Use its address, or start it with --allow-host NAME.", http.StatusMisdirectedRequest)
		case a.Token != "" && a.matches(query.Get("token")):
			// The token moves to a cookie, so that it stays out of the address bar and of copied links.
			http.SetCookie(w, &http.Cookie{Name: a.cookie(), Value: url.QueryEscape(a.Token), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
			query.Del("token")
			http.Redirect(w, r, (&url.URL{Path: "/" + strings.TrimLeft(r.URL.Path, `/\`), RawQuery: query.Encode()}).String(), http.StatusSeeOther)
		case a.Token != "" && !a.admits(r):
			h.Set("WWW-Authenticate", "Bearer")
			http.Error(w, "This view needs its token. Open the link that gainsay ui printed when it started.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// answersTo reports whether a Host header names this server. Any other name may be a DNS rebinding attack, in which a
// web page points its own name at this address in order to read it. The port is not compared, because a tunnel changes
// it.
func (a Access) answersTo(header string) bool {
	host, _, err := net.SplitHostPort(header)
	if err != nil {
		host = strings.Trim(header, "[]")
	}
	named := func(name string) bool { return host != "" && strings.EqualFold(name, host) }
	if named("localhost") || slices.ContainsFunc(a.Hosts, named) {
		return true
	}
	ip, err := netip.ParseAddr(host)
	return err == nil && (ip.IsLoopback() || !a.Listen.Addr().IsLoopback())
}

// cookie returns the cookie's name. It includes the port, because a browser shares cookies between all the ports of a
// host.
func (a Access) cookie() string {
	_, port, _ := net.SplitHostPort(a.Listen.String())
	return "gainsay-token-" + port
}

func (a Access) admits(r *http.Request) bool {
	if bearer, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok && a.matches(bearer) {
		return true
	}
	cookie, err := r.Cookie(a.cookie())
	if err != nil {
		return false
	}
	token, err := url.QueryUnescape(cookie.Value)
	return err == nil && a.matches(token)
}

func (a Access) matches(token string) bool {
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(a.Token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

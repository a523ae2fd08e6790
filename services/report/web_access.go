package report

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/services/report/internal/page"
)

// WebConfig says who may see the web view.
type WebConfig struct {
	// Listen is the address that the handler is served on.
	Listen netip.AddrPort
	// Token must come with every request as a bearer token, or else once: in the page's form, or as ?token=.
	// It may be empty only on loopback.
	Token string
	// Trusts says whether a client may see a view that has no token. If it is nil, all may.
	Trusts func(client netip.AddrPort) bool
	// Hosts are the names that the view answers to, besides localhost and its addresses.
	Hosts []string
	// CommandLine, unless it is nil, writes the commands that pages suggest, with the flags that name the store.
	CommandLine func(args ...string) string
	Logger      *slog.Logger
}

// guard sets the security headers of every reply, and refuses a request with a foreign Host header, without the
// token, or from a client that is not trusted.
func (c WebConfig) guard(next http.Handler) (http.Handler, error) {
	if !c.Listen.Addr().IsLoopback() && c.Token == "" {
		return nil, errors.Newf("the web view needs a token to listen on %s, which is not loopback", c.Listen)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", page.Policy()+"; frame-ancestors 'none'")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		client, _ := netip.ParseAddrPort(r.RemoteAddr) // net/http always sets it to an IP address and a port
		switch {
		case !c.answersTo(r.Host):
			http.Error(w, "gainsay ui does not answer to that host name. Use its address, or start it with --allow-host NAME.", http.StatusMisdirectedRequest)
		case c.Token != "" && (r.Method == http.MethodPost || r.URL.Query().Has("token") || !c.admits(r)):
			c.signIn(w, r)
		case c.Token == "" && c.Trusts != nil && !c.Trusts(client):
			http.Error(w, "This view belongs to another user of the machine. To share it, or to put it behind a proxy, start it with GAINSAY_UI_TOKEN set.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	}), nil
}

// maxForm bounds the bytes of the form that carries a token.
const maxForm = 16 << 10

// signIn trades the token for a cookie, and leads on to the same address without it, so that the token stays out of the
// address bar and of copied links. Without the right token, it sends the form that asks for it.
func (c WebConfig) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	query, typed := r.URL.Query(), r.PostFormValue("token")
	// A + that was pasted into an address unescaped arrives as a space.
	offered := []string{typed, strings.TrimSpace(typed), query.Get("token"), strings.ReplaceAll(query.Get("token"), " ", "+")}
	if slices.ContainsFunc(offered, c.matches) || c.admits(r) {
		http.SetCookie(w, &http.Cookie{Name: c.cookie(), Value: digest(c.Token), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
		query.Del("token")
		http.Redirect(w, r, (&url.URL{Path: "/" + strings.TrimLeft(r.URL.Path, `/\`), RawQuery: query.Encode()}).String(), http.StatusSeeOther)
		return
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	w.Header().Set("Content-Type", htmlType)
	w.WriteHeader(http.StatusUnauthorized)
	_ = page.SignIn(w, typed != "" || query.Has("token")) // the client has gone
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
	return err == nil && subtle.ConstantTimeCompare([]byte(cookie.Value), []byte(digest(c.Token))) == 1
}

func (c WebConfig) matches(token string) bool {
	return subtle.ConstantTimeCompare([]byte(digest(token)), []byte(digest(c.Token))) == 1
}

// digest is what the cookie holds. A browser sends it to every port of the host, and the token may open other doors too.
func digest(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

package report

import (
	"log/slog"
	"net/http"
	"net/netip"

	"gainsay/events/eventlog"
	"gainsay/services/report/internal/web"
)

// WebConfig says who may see the web view.
type WebConfig struct {
	// Listen is the address that the handler is served on.
	Listen netip.AddrPort
	// Token must come with every request, as a bearer token, or once as ?token=. It may be empty only on loopback.
	Token string
	// Hosts are the names that the view answers to, besides localhost and its addresses.
	Hosts  []string
	Logger *slog.Logger
}

// Web returns the web view of a log. It follows sessions as they run, and appends nothing.
func Web(log *eventlog.Log, cfg WebConfig) (http.Handler, error) {
	return web.New(log, web.Access{Listen: cfg.Listen, Token: cfg.Token, Hosts: cfg.Hosts}, cfg.Logger)
}

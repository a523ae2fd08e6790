package cli

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/machine/proc"
	"gainsay/services/report"
)

// UI serves the sessions as web pages on address until ctx ends. It also answers to the host names in hosts.
// Where there is no store yet it makes none, and serves an empty list until a run has made one.
func UI(ctx context.Context, out Output, at Location, address string, hosts []string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return badinput.Mark(err, "give --listen a free HOST:PORT; 127.0.0.1:0 picks a port")
	}
	defer listener.Close()
	ownToken := os.Getenv("GAINSAY_UI_TOKEN")
	cfg, link := webAccess(address, listener.Addr().(*net.TCPAddr).AddrPort(), hosts, ownToken, proc.SocketOwner)
	cfg.Logger, cfg.CommandLine = slog.New(slog.NewTextHandler(out.Stderr, nil)), at.commandLine
	text := "Serving " + link + "\n"
	if ownToken != "" {
		text += "The page asks for the value of GAINSAY_UI_TOKEN.\n"
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var view atomic.Pointer[http.Handler]
	served := make(chan error, 1)
	// show makes a handler answer from now on. The first one starts the server.
	show := func(handler http.Handler, err error) error {
		if err != nil || view.Swap(&handler) != nil {
			return err
		}
		go func() {
			defer stop()
			served <- servePages(ctx, listener, func(w http.ResponseWriter, r *http.Request) { (*view.Load()).ServeHTTP(w, r) })
		}()
		return out.print(map[string]string{"url": link}, text+"Ctrl-C stops it.\n")
	}
	for {
		// Any other fault is left for the opening to report, which makes do with a store that is damaged or read-only.
		found, err := store.Inspect(ctx, store.Options{Dir: at.Dir, URL: at.URL, Credentials: at.Credentials})
		if ctx.Err() == nil && (err != nil || found.Exists) {
			break
		} else if view.Load() == nil {
			out.note("there is no store at " + found.Where + " yet, so the list stays empty until a run makes one")
			if err := show(report.EmptyWeb(cfg)); err != nil {
				return err
			}
		}
		select {
		case err := <-served:
			return err
		case <-time.After(time.Second):
		}
	}
	return at.withStore(ctx, func(s *store.Store) error {
		if s.Log().IsSnapshot() {
			out.note("the store cannot be written, so the pages show it as it is now, and do not follow it")
		}
		if err := show(report.Web(s.Log(), cfg)); err != nil {
			return err
		}
		return <-served
	})
}

// webAccess decides who may see the pages, given the address that the user asked for and the one that was bound.
// If the user set no token, it admits only their own connections and root's. Where it cannot tell whose a connection is, it makes
// a token. Only a token made here goes into the link, which is printed.
func webAccess(address string, bound netip.AddrPort, hosts []string, token string, owner func(netip.AddrPort, uint16) (int, bool)) (cfg report.WebConfig, link string) {
	cfg = report.WebConfig{Listen: bound, Token: token, Hosts: hosts}
	host, _, _ := net.SplitHostPort(address)
	if bound.Addr().IsUnspecified() {
		if host, _ = os.Hostname(); host == "" {
			host = "localhost"
		}
	}
	cfg.Hosts = append(cfg.Hosts, host)
	u := url.URL{Scheme: "http", Host: net.JoinHostPort(host, strconv.Itoa(int(bound.Port()))), Path: "/"}
	cfg.Trusts = func(client netip.AddrPort) bool {
		uid, known := owner(client, bound.Port())
		return known && (uid == os.Geteuid() || uid == 0)
	}
	if _, known := owner(bound, 0); token == "" && (!bound.Addr().IsLoopback() || !known) {
		cfg.Token = rand.Text()
		u.RawQuery = "token=" + cfg.Token
	}
	return cfg, u.String()
}

// servePages serves until ctx ends, which is the usual way to stop and so not an error.
func servePages(ctx context.Context, listener net.Listener, handler http.HandlerFunc) error {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 5 * time.Minute, IdleTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // Serve reports what matters
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return errors.Wrap(err, "serving the web view")
	}
	return nil
}

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/services/report"
)

func init() { register(uiCommand) }

// servedView is the JSON output of ui.
type servedView struct {
	URL string `json:"url"`
}

func uiCommand(a *app) *cobra.Command {
	var address string
	var hosts []string
	cmd := &cobra.Command{
		Use:     "ui",
		GroupID: groupAnalysis,
		Short:   "Serve the sessions as live web pages",
		Long: "The view only reads the log. Off loopback it needs a token: $GAINSAY_UI_TOKEN, or else a random one,\n" +
			"which is in the link that it prints. It speaks plain HTTP, so prefer an SSH tunnel.",
		Example: "  gainsay ui\n  gainsay ui --listen 0.0.0.0:8470 --allow-host tuning.example.com",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStore(cmd.Context(), false, func(s *store.Store) error {
				listener, err := net.Listen("tcp", address)
				if err != nil {
					return badinput.Mark(err, "give --listen a free HOST:PORT; 127.0.0.1:0 picks a port")
				}
				defer listener.Close()
				cfg, link := webAccess(address, listener.Addr().(*net.TCPAddr).AddrPort(), hosts, os.Getenv("GAINSAY_UI_TOKEN"))
				cfg.Logger = slog.New(slog.NewTextHandler(a.stderr, nil))
				handler, err := report.Web(s.Log(), cfg)
				if err != nil {
					return err
				}
				if a.json {
					err = a.printJSON(servedView{link})
				} else {
					_, err = fmt.Fprintf(a.stdout, "Serving %s\nCtrl-C stops it.\n", link)
				}
				if err != nil {
					return err
				}
				return servePages(cmd.Context(), listener, handler)
			})
		},
	}
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8470", "listen on `HOST:PORT`")
	cmd.Flags().StringArrayVar(&hosts, "allow-host", nil, "also answer to the host `NAME`, as behind a proxy")
	return cmd
}

// webAccess settles who may see a view that was asked for on address and is
// bound to bound. The link holds a token only if it was made here.
func webAccess(address string, bound netip.AddrPort, hosts []string, token string) (cfg report.WebConfig, link string) {
	cfg = report.WebConfig{Listen: bound, Token: token, Hosts: hosts}
	host, _, _ := net.SplitHostPort(address)
	if bound.Addr().IsUnspecified() {
		if host, _ = os.Hostname(); host == "" {
			host = "localhost"
		}
	}
	cfg.Hosts = append(cfg.Hosts, host)
	u := url.URL{Scheme: "http", Host: net.JoinHostPort(host, strconv.Itoa(int(bound.Port()))), Path: "/"}
	if token == "" && !bound.Addr().IsLoopback() {
		cfg.Token = rand.Text()
		u.RawQuery = "token=" + cfg.Token
	}
	return cfg, u.String()
}

// servePages serves until ctx ends, which is the usual way to stop and no error.
func servePages(ctx context.Context, listener net.Listener, handler http.Handler) error {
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

package daemon

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"gainsay/internal/base/badinput"
)

// Listen serves /healthz, /readyz and /metrics until stop is called. The process is
// healthy while it answers, and ready while reach finds the log. /metrics shows
// Prometheus's default registry, where each package registers its own metrics.
func Listen(address string, reach func(context.Context) error) (bound net.Addr, stop func(), err error) {
	if host, port, err := net.SplitHostPort(address); err == nil && host == "" {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, nil, badinput.Mark(err, "Give --listen a free port, as :9464 for loopback or 0.0.0.0:9464 for every interface.")
	}
	ready := func(ctx context.Context) bool {
		ctx, cancel := context.WithTimeout(ctx, 800*time.Millisecond)
		defer cancel()
		return reach(ctx) == nil
	}
	own := prometheus.NewRegistry()
	own.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "gainsay_log_reachable", Help: "1 while the log answers."}, func() float64 {
		if ready(context.Background()) {
			return 1
		}
		return 0
	}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{prometheus.DefaultGatherer, own}, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if !ready(r.Context()) {
			http.Error(w, "the log does not answer", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	go func() { _ = server.Serve(listener) }() // It ends with Close.
	return listener.Addr(), func() { _ = server.Close() }, nil
}

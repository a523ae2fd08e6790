package daemon

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"gainsay/internal/base/badinput"
)

var (
	registry = prometheus.NewRegistry()
	metrics  = promauto.With(registry)
)

// The metrics of every service.
var (
	Wakes = metrics.NewHistogramVec(prometheus.HistogramOpts{
		Name: "gainsay_wake_duration_seconds", Help: "Time that a service took to catch up with one session.",
		Buckets: prometheus.ExponentialBuckets(0.0005, 4, 9),
	}, []string{"service"})
	Failures = metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "gainsay_wake_failures_total", Help: "Wakes that failed even when retried.",
	}, []string{"service"})
	Parked = metrics.NewGaugeVec(prometheus.GaugeOpts{
		Name: "gainsay_parked_sessions", Help: "Sessions that this process has parked.",
	}, []string{"service"})
)

// The metrics of a launcher.
var (
	Slots = metrics.NewGaugeVec(prometheus.GaugeOpts{
		Name: "gainsay_slots", Help: "Slots that are busy, free, drained or set_aside.",
	}, []string{"state"})
	Attempts = metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "gainsay_attempts_total", Help: "Attempts that ended here, by ok or the cause of their failure.",
	}, []string{"outcome"})
	Refusals = metrics.NewGaugeVec(prometheus.GaugeOpts{
		Name: "gainsay_refused_sessions", Help: "Sessions that fit this launcher and that it will not run.",
	}, nil)
)

// Listen serves /healthz, /readyz and /metrics until stop is called. The process
// is healthy while it answers, and ready while reach finds the log.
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
	own.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "gainsay_log_reachable", Help: "1 while the log answers."}, func() float64 {
			if ready(context.Background()) {
				return 1
			}
			return 0
		}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{registry, own}, promhttp.HandlerOpts{}))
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

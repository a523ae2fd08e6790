package delivery

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var (
	wakeDurations = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "gainsay_wake_duration_seconds", Help: "Time that a service took to catch up with one session.",
		Buckets: prometheus.ExponentialBuckets(0.0005, 4, 9),
	}, []string{"service"})
	wakeFailures = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "gainsay_wake_failures_total", Help: "Wakes that failed even when retried.",
	}, []string{"service"})
	parkedSessions = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "gainsay_parked_sessions", Help: "Sessions that this process has parked.",
	}, []string{"service"})
)

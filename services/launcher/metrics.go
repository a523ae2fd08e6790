package launcher

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var (
	slotsByState = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "gainsay_slots", Help: "Slots that are busy, free, drained or set_aside.",
	}, []string{"state"})
	attemptsByOutcome = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "gainsay_attempts_total", Help: "Attempts that ended here, by ok or the cause of their failure.",
	}, []string{"outcome"})
	// This is a vector without labels so that it appears only once a launcher has set it.
	refusedSessions = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "gainsay_refused_sessions", Help: "Sessions that fit this launcher and that it will not run.",
	}, nil)
)

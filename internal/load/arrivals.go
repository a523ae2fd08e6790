package load

import (
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"gainsay/events"
)

// farFuture keeps an arrival at an absurdly low rate from overflowing.
const farFuture = 100 * 365 * 24 * time.Hour

// arrivalStream keeps the random gaps independent of everything else that is drawn from the same seed.
const arrivalStream = 0x61727269

// arrivals returns a function that gives each job's time in turn, from 0, for an open loop at rate
// jobs a second. It depends on nothing but its arguments.
//
// When the number of jobs is known, the random gaps are scaled to have exactly the mean that the rate
// asks for. Otherwise a run of 100 requests would offer a rate that is off by a tenth.
func arrivals(w events.Workload, rate float64, seed int64, jobs int) func() time.Duration {
	gaps := func() func() float64 {
		if w.Arrival == "constant" {
			return func() float64 { return 1 }
		}
		shape := 1.0
		if w.Arrival == "gamma" && w.Burstiness > 0 {
			shape = w.Burstiness
		}
		return distuv.Gamma{Alpha: shape, Beta: shape, Src: rand.NewPCG(uint64(seed), arrivalStream)}.Rand
	}
	scale := 1 / rate
	if jobs > 1 {
		total, gap := 0.0, gaps()
		for range jobs - 1 {
			total += gap()
		}
		if total > 0 {
			scale *= float64(jobs-1) / total
		}
	}
	elapsed, gap := 0.0, gaps()
	return func() time.Duration {
		at := time.Duration(min(elapsed*scale*float64(time.Second)+0.5, float64(farFuture)))
		elapsed += gap()
		return at
	}
}

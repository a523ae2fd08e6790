package metrics

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gainsay/events"
)

// queued is n Poisson arrivals at a server with that many slots, which they keep busy for the given share of the time.
// A request takes 100 ms, give or take a quarter.
func queued(seed uint64, n, slots int, utilisation float64) []events.Request {
	random := rand.New(rand.NewPCG(seed, 0))
	dues := make([]float64, n)
	for i := range n - 1 {
		dues[i+1] = dues[i] + random.ExpFloat64()
	}
	window := float64(n-1) * float64(100*ms) / float64(slots) / utilisation
	free, all := make([]time.Duration, slots), make([]events.Request, n)
	for i := range all {
		due := time.Duration(dues[i] / dues[n-1] * window)
		wait, took := max(free[0]-due, 0), 75*ms+time.Duration(random.Int64N(int64(50*ms)))
		all[i] = reply(due, wait+took/5, wait+took, 10)
		all[i].DueBy, free[0] = events.DueByRate, due+wait+took
		slices.Sort(free)
	}
	return all
}

func TestAShortOverloadIsToldFromABusyServer(t *testing.T) {
	const loads = 200
	for _, c := range []struct {
		n, slots    int
		utilisation float64
		// least and most of the loads may be found unsteady.
		least, most int
	}{
		{32, 1, 0.5, 0, 2}, {32, 4, 0.7, 0, 6}, {100, 1, 0.8, 0, 4}, {500, 16, 0.9, 0, 2},
		{32, 1, 2, loads, loads}, {32, 4, 2, 190, loads}, {32, 16, 6, loads, loads}, {32, 256, 2, loads, loads}, {500, 16, 1.2, 195, loads},
	} {
		unsteady := 0
		for seed := range uint64(loads) {
			if Compute(queued(seed, c.n, c.slots, c.utilisation), nil).OpenLoop.Unsteady != nil {
				unsteady++
			}
		}
		if unsteady < c.least || unsteady > c.most {
			t.Errorf("%d requests on %d slots at %g of their capacity: %d of %d loads are unsteady, want %d to %d", c.n, c.slots, c.utilisation, unsteady, loads, c.least, c.most)
		}
	}
}

package dossier

import (
	"maps"
	"math"
	"slices"
	"time"
)

// binsPerLog makes each bin half a percent wide.
const binsPerLog = 200

// Histogram counts durations in bins on a logarithmic scale. The zero Histogram is empty.
type Histogram struct {
	Count int
	bins  map[int]int
}

// Add counts one duration. Any under a microsecond counts as a microsecond.
func (h *Histogram) Add(d time.Duration) {
	h.add(int(math.Round(binsPerLog*math.Log(float64(max(d, time.Microsecond))))), 1)
}

// Merge counts everything in other.
func (h *Histogram) Merge(other Histogram) {
	for bin, n := range other.bins {
		h.add(bin, n)
	}
}

func (h *Histogram) add(bin, n int) {
	if h.bins == nil {
		h.bins = map[int]int{}
	}
	h.bins[bin] += n
	h.Count += n
}

// Step says that Share of the durations are at most MS milliseconds.
type Step struct{ MS, Share float64 }

// Cumulative returns the distribution function, ascending.
func (h *Histogram) Cumulative() []Step {
	steps, below := make([]Step, 0, len(h.bins)), 0
	for _, bin := range slices.Sorted(maps.Keys(h.bins)) {
		below += h.bins[bin]
		steps = append(steps, Step{math.Exp(float64(bin)/binsPerLog) / float64(time.Millisecond), float64(below) / float64(h.Count)})
	}
	return steps
}

package decide

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"gainsay/events"
	"gainsay/projections/sharedstate"
)

const (
	// A measurement lasts half as long as a boot, within these bounds: the boot
	// is paid for anyway, and beyond them launch noise is all that is left.
	shortestMeasurement = 2 * time.Second
	longestMeasurement  = 5 * time.Minute
	// A measurement takes at most this share of the budget.
	budgetShare = 0.01
	// tailSamples is how many requests must lie beyond a percentile that is graded.
	tailSamples  = 5
	mostRequests = 100_000
)

// needsSize reports whether the baseline still has to size the measurement.
func (d decider) needsSize() bool {
	w := d.plan.Workload
	return w != nil && w.Kind != events.KindCommand && w.Requests == nil && w.Duration == nil && !d.s.Size.Known()
}

// fullSize reports whether an attempt's measurements count, and were not a smaller pilot.
func (d decider) fullSize(a *sharedstate.Attempt) bool {
	if !a.Measured() {
		return false
	}
	if a.Request.Data.Purpose != events.ForBaseline || !d.s.Size.Known() || d.requests() == d.pilotRequests() {
		return true
	}
	return a.Index > d.pilot().Index
}

// pilot returns the first baseline attempt with a valid measurement, or nil.
func (d decider) pilot() *sharedstate.Attempt {
	for _, a := range d.s.OfPurpose(events.ForBaseline) {
		if a.Measured() && d.readBaseline(a).Invalid == "" {
			return a
		}
	}
	return nil
}

// size fits the number of requests to the pilot's boot time and to the percentiles in use.
func (d decider) size(pilot *sharedstate.Attempt) step {
	var boot time.Duration
	if ready := pilot.Trials[0].Ready; ready.Known() {
		boot = ready.Data.Boot
	}
	length := min(max(boot/2, shortestMeasurement), longestMeasurement)
	if d.plan.Budget != nil {
		length = min(length, time.Duration(float64(*d.plan.Budget)*budgetShare))
	}
	n, basis := d.pilotRequests(), "two rounds of the concurrency"
	if took := d.readBaseline(pilot).Metrics.DurationS; took != nil && *took > 0 {
		if fill := int(min(float64(n)*length.Seconds() / *took, mostRequests)); fill > n {
			n, basis = fill, fmt.Sprintf("about %s of load for a boot of %s", length.Round(time.Millisecond), boot.Round(time.Millisecond))
		}
	}
	for _, key := range append(slices.Sorted(maps.Keys(d.plan.Grading.Limits)), d.axis.Metric()) {
		if need := samplesFor(key); need > n {
			n, basis = need, fmt.Sprintf("%d requests beyond %s", tailSamples, key)
		}
	}
	if c := d.plan.Workload.Concurrency; n > d.pilotRequests() {
		n = c * int(math.Ceil(float64(n)/float64(c)))
	}
	return record(&events.MeasurementSized{Requests: n, Basis: basis}, pilot.Ended.Ref)
}

func samplesFor(key string) int {
	switch {
	case strings.HasPrefix(key, "itl_"): // every token is a sample
	case strings.Contains(key, "_p99"):
		return 100 * tailSamples
	case strings.Contains(key, "_p90"):
		return 10 * tailSamples
	}
	return 0
}

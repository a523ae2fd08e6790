// Package metrics turns request records into events.Metrics, and says whether
// a measurement is valid.
//
// It is pure: the same records give the same Metrics, in whatever order they
// come, so anyone with the log can recompute a measurement. Percentiles use
// linear interpolation. A figure that could not be measured is nil.
package metrics

import (
	"slices"
	"time"

	"gainsay/events"
)

// Tally sums up requests as they finish. Beyond a fixed 80 MiB or so, it keeps 20 bytes a request, or 44 in an open loop.
type Tally struct {
	// The times of the requests that succeeded.
	TTFT, TPOT, ITL, E2EL, Queue Sample

	limits       map[string]float64
	perToken     Sample
	starts, ends []time.Duration
	begin, end   time.Duration

	input, output, cached count
	good, estimated       int
	// untimed counts the replies that came all at once.
	untimed int
	// tpotAtMost has each reply's TPOT, or else the most that it can have been.
	tpotAtMost Sample

	open     openLoop
	work     work
	failures failures
	lengths  lengths
	lag      lag
}

// count is a total that knows how many requests contributed to it.
type count struct{ total, of int }

func (c *count) add(n *int) {
	if n != nil {
		c.total += *n
		c.of++
	}
}

// ifComplete returns the total if all n requests contributed to it, and otherwise nil.
func (c count) ifComplete(n int) *int {
	if n == 0 || c.of < n {
		return nil
	}
	return new(c.total)
}

// NewTally starts an empty tally. goodput is the workload's, and may be nil.
func NewTally(goodput map[string]float64) *Tally { return &Tally{limits: goodput} }

// Compute is the Metrics of the requests that one load recorded.
func Compute(requests []events.Request, goodput map[string]float64) events.Metrics {
	t := NewTally(goodput)
	for i := range requests {
		t.Add(&requests[i])
	}
	return t.Metrics()
}

// Add counts one request, and keeps no reference to it.
func (t *Tally) Add(r *events.Request) {
	if len(t.starts) == 0 {
		t.begin, t.end = r.Scheduled, r.End
	}
	t.begin, t.end = min(t.begin, r.Scheduled), max(t.end, r.End)
	t.starts, t.ends = append(t.starts, r.Sent), append(t.ends, r.End)
	switch {
	case r.Error != nil:
		t.failures.add(r.Index, *r.Error)
	case r.First == nil:
		t.failures.add(r.Index, "the reply had no text")
	default:
		t.addSuccess(r)
	}
}

func (t *Tally) addSuccess(r *events.Request) {
	ttft, e2el, queue := float64(*r.First-r.Sent), float64(r.End-r.Sent), float64(r.Sent-r.Scheduled)
	t.TTFT.Add(ttft)
	t.E2EL.Add(e2el)
	t.Queue.Add(queue)
	if n := r.OutputTokens; n != nil && *n > 0 && e2el > 0 {
		t.perToken.Add(e2el / float64(*n))
	}
	tpot := t.addDecode(r)
	if r.DueBy != "" {
		t.open.add(r)
		ttft, e2el = ttft+queue, e2el+queue
	}
	if t.within("ttft_ms", ttft) && t.within("tpot_ms", tpot) && t.within("e2el_ms", e2el) {
		t.good++
	}
	if r.Estimated {
		t.estimated++
	}
	t.input.add(r.InputTokens)
	t.output.add(r.OutputTokens)
	t.cached.add(r.CachedTokens)
	t.lengths.add(r)
	t.work.add(r)
	t.lag.add(r)
}

func (t *Tally) within(key string, ns float64) bool {
	limit, set := t.limits[key]
	return !set || ns/float64(time.Millisecond) <= limit
}

// Metrics summarises the requests added so far.
func (t *Tally) Metrics() events.Metrics {
	completed := t.E2EL.Len()
	m := events.Metrics{
		Completed:    new(completed),
		Failed:       new(t.failures.count),
		InputTokens:  t.input.ifComplete(completed),
		OutputTokens: t.output.ifComplete(completed),
		OpenLoop:     t.open.summary(),
		Work:         t.work.summary(),
	}
	if t.cached.of > 0 {
		// Engines leave the count out when nothing was cached.
		m.CachedTokens = new(t.cached.total)
	}
	if len(t.starts) > 0 {
		m.DurationS = new((t.end - t.begin).Seconds())
		m.PeakConcurrency = new(t.peak())
	}
	if completed > 0 {
		t.throughputs(&m)
		m.ClientLagMeanMS = new((t.lag.send + t.lag.first).Seconds() * 1000 / float64(completed))
	}
	if slow := t.perToken.PercentileMS(90); slow != nil {
		m.E2ENormIntvtyP90 = new(1000 / *slow)
	}
	for i, s := range []*Sample{&t.TTFT, &t.TPOT, &t.ITL, &t.E2EL, &t.Queue} {
		for j, value := range s.figures() {
			*Latencies(&m)[i].Figures[j] = value
		}
	}
	t.validate(&m)
	t.dropUntimed(&m)
	t.dropPassingGoodput(&m)
	return m
}

func (t *Tally) throughputs(m *events.Metrics) {
	rate := func(n *int) *float64 {
		if n == nil || *m.DurationS <= 0 {
			return nil
		}
		return new(float64(*n) / *m.DurationS)
	}
	m.RequestThroughput = rate(m.Completed)
	m.InputThroughput = rate(m.InputTokens)
	m.OutputThroughput = rate(m.OutputTokens)
	if m.InputTokens != nil && m.OutputTokens != nil {
		m.TotalThroughput = rate(new(*m.InputTokens + *m.OutputTokens))
	}
	if len(t.limits) > 0 {
		m.Goodput = rate(&t.good)
	}
}

// peak is the most requests in flight at once. One that ends as another starts does not overlap it.
func (t *Tally) peak() int {
	slices.Sort(t.starts)
	slices.Sort(t.ends)
	most, ended := 1, 0
	for i, start := range t.starts {
		for ended < i && t.ends[ended] <= start {
			ended++
		}
		most = max(most, i+1-ended)
	}
	return most
}

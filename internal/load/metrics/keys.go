package metrics

import (
	"slices"
	"strings"

	"gainsay/events"
)

// latency points at the four figures that Metrics has for one kind of time.
type latency struct {
	name                string
	mean, p50, p90, p99 **float64
}

func latencies(m *events.Metrics) [5]latency {
	return [...]latency{
		{"ttft", &m.TTFTMeanMS, &m.TTFTP50MS, &m.TTFTP90MS, &m.TTFTP99MS},
		{"tpot", &m.TPOTMeanMS, &m.TPOTP50MS, &m.TPOTP90MS, &m.TPOTP99MS},
		{"itl", &m.ITLMeanMS, &m.ITLP50MS, &m.ITLP90MS, &m.ITLP99MS},
		{"e2el", &m.E2ELMeanMS, &m.E2ELP50MS, &m.E2ELP90MS, &m.E2ELP99MS},
		{"queue", &m.QueueMeanMS, &m.QueueP50MS, &m.QueueP90MS, &m.QueueP99MS},
	}
}

// fields points at the figures, in the order of keys.
func fields(m *events.Metrics) [26]**float64 {
	all := [26]**float64{
		&m.RequestThroughput, &m.InputThroughput, &m.OutputThroughput, &m.TotalThroughput, &m.Goodput, &m.E2ENormIntvtyP90,
	}
	for i, l := range latencies(m) {
		copy(all[6+4*i:], []**float64{l.mean, l.p50, l.p90, l.p99})
	}
	return all
}

var keys = func() []string {
	keys := []string{"request_throughput", "input_throughput", "output_throughput", "total_throughput", "goodput", "e2e_norm_intvty_p90"}
	for _, l := range latencies(&events.Metrics{}) {
		keys = append(keys, l.name+"_mean_ms", l.name+"_p50_ms", l.name+"_p90_ms", l.name+"_p99_ms")
	}
	return keys
}()

// Keys returns the JSON keys of the figures that can be an objective or a
// limit: the throughputs, interactivity and the latencies.
func Keys() []string { return slices.Clone(keys) }

// Value returns the figure with one of Keys. It is nil when m is, when the
// figure was not measured, and for any other key.
func Value(m *events.Metrics, key string) *float64 {
	i := slices.Index(keys, key)
	if m == nil || i < 0 {
		return nil
	}
	return *fields(m)[i]
}

// LowerIsBetter reports whether the key names a latency.
func LowerIsBetter(key string) bool { return strings.HasSuffix(key, "_ms") }

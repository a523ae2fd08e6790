package metrics

import (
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

type figure struct {
	key   string
	value *float64
}

func figures(m *events.Metrics) []figure {
	all := []figure{
		{"request_throughput", m.RequestThroughput},
		{"input_throughput", m.InputThroughput},
		{"output_throughput", m.OutputThroughput},
		{"total_throughput", m.TotalThroughput},
		{"goodput", m.Goodput},
		{"e2e_norm_intvty_p90", m.E2ENormIntvtyP90},
	}
	for _, l := range latencies(m) {
		all = append(all,
			figure{l.name + "_mean_ms", *l.mean}, figure{l.name + "_p50_ms", *l.p50},
			figure{l.name + "_p90_ms", *l.p90}, figure{l.name + "_p99_ms", *l.p99})
	}
	return all
}

// Keys returns the JSON keys of the figures that can be an objective or a
// limit: the throughputs, interactivity and the latencies.
func Keys() []string {
	var keys []string
	for _, f := range figures(&events.Metrics{}) {
		keys = append(keys, f.key)
	}
	return keys
}

// Value returns the figure with one of Keys. It is nil when m is, when the
// figure was not measured, and for any other key.
func Value(m *events.Metrics, key string) *float64 {
	if m == nil {
		return nil
	}
	for _, f := range figures(m) {
		if f.key == key {
			return f.value
		}
	}
	return nil
}

// LowerIsBetter reports whether the key names a latency.
func LowerIsBetter(key string) bool { return strings.HasSuffix(key, "_ms") }

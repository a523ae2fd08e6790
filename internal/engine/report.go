package engine

import (
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// Info is what a running server says about itself. A field is empty when it does not say.
type Info struct {
	Version   string
	ModelPath string
}

// ReadInfo reads the body that InfoPath serves.
func (Engine) ReadInfo(body []byte) Info {
	var said struct {
		Version   string `json:"version"`
		BuildInfo string `json:"build_info"`
		ModelPath string `json:"model_path"`
	}
	// A field of another type is skipped, and a body that is not JSON leaves them all empty.
	_ = json.Unmarshal(body, &said)
	return Info{Version: cmp.Or(said.Version, said.BuildInfo), ModelPath: said.ModelPath}
}

// ReadCounters returns the engine's own counters from the Prometheus text that
// MetricsPath serves, each summed over its labels. Gauges are left out, since
// the difference between two readings of one means nothing, and so are maxima,
// which llama-server calls counters.
func (e Engine) ReadCounters(body []byte) map[string]float64 {
	counters := map[string]float64{}
	declared := map[string]bool{}
	for line := range strings.Lines(string(body)) {
		if f := strings.Fields(line); len(f) == 4 && f[0] == "#" && f[1] == "TYPE" {
			declared[f[2]] = f[3] == "counter"
		}
		end := strings.IndexAny(line, "{ ")
		if end <= 0 || !strings.HasPrefix(line, e.counterPrefix) || strings.HasSuffix(line[:end], "_max") {
			continue
		}
		name := line[:end]
		sample := strings.Fields(line[max(end, strings.LastIndexByte(line, '}')+1):])
		if len(sample) == 0 || !declared[name] && !declared[strings.TrimSuffix(name, "_total")] {
			continue
		}
		if value, err := strconv.ParseFloat(sample[0], 64); err == nil && !math.IsNaN(value) && !math.IsInf(value, 0) {
			counters[name] += value
		}
	}
	return counters
}

package outside

import (
	"encoding/json"
	"fmt"
	"strings"

	"gainsay/events"
)

// qualityGate reads a script's verdict on its own output. It fails closed:
// whatever is not a clear pass is a failure, or no verdict at all.
func qualityGate(raw json.RawMessage) *events.Quality {
	gate := as[object](raw)
	if len(gate) == 0 {
		return &events.Quality{Detail: "the result has no quality_gate object"}
	}
	if skipped := gate["skipped"]; !absent(skipped) {
		if yes, known := parseBool(skipped); yes || !known {
			reason := as[string](gate["reason"])
			if reason == "reference_established" {
				return &events.Quality{Passed: new(true), Detail: events.MadeReference}
			}
			return &events.Quality{Detail: fmt.Sprintf("the quality_gate was skipped, with the reason %.200q", reason)}
		}
	}
	if passed, present := gate["passed"]; present {
		yes, known := parseBool(passed)
		if !known {
			return &events.Quality{Detail: fmt.Sprintf("quality_gate.passed is %.40s, which is neither true nor false", passed)}
		}
		return &events.Quality{Passed: &yes, Detail: fmt.Sprintf("quality_gate.passed is %t", yes), Bounds: bounds(gate)}
	}
	return thresholds(gate)
}

var boundKeys = []string{"lpips_max", "ssim_min", "mse_max"}

// bounds returns the thresholds whose measures the gate reports too.
func bounds(gate object) map[string]float64 {
	found := map[string]float64{}
	for _, key := range boundKeys {
		measure, _, _ := strings.Cut(key, "_")
		if bound, ok := number(gate[key]); ok && gate[measure] != nil {
			found[key] = bound
		}
	}
	return found
}

func thresholds(gate object) *events.Quality {
	passed := true
	var checks []string
	for _, boundKey := range boundKeys {
		key, side, _ := strings.Cut(boundKey, "_")
		bound, bounded := number(gate[boundKey])
		raw, reported := gate[key]
		if !bounded || !reported {
			continue
		}
		// A measure that came out as NaN is a sign of broken output, not of a check to skip.
		value, ok := number(raw)
		passed = passed && ok && (side == "max" && value <= bound || side == "min" && value >= bound)
		checks = append(checks, fmt.Sprintf("%s %.40s (%s %g)", key, raw, side, bound))
	}
	if len(checks) == 0 {
		return &events.Quality{Detail: "the quality_gate has neither passed nor a measure with its bound"}
	}
	return &events.Quality{Passed: &passed, Detail: strings.Join(checks, ", "), Bounds: bounds(gate)}
}

// parseBool also reads quoted and numeric booleans, so that the string "false" is not a pass.
func parseBool(raw json.RawMessage) (yes, known bool) {
	switch strings.ToLower(strings.Trim(string(raw), `"`)) {
	case "true", "1", "1.0":
		return true, true
	case "false", "0", "0.0":
		return false, true
	}
	return false, false
}

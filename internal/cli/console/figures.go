package console

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"gainsay/events"
)

func outcome(o events.Outcome) string {
	switch o {
	case events.Keep:
		return green.Render(string(o))
	case events.Failed:
		return red.Render(string(o))
	case events.Skipped:
		return faint.Render(string(o))
	}
	return yellow.Render(string(o))
}

const unmeasured = "-"

func gain(v *float64) string {
	if v == nil {
		return unmeasured
	}
	return fmt.Sprintf("%+.1f%%", *v)
}

func interval(v *[2]float64) string {
	if v == nil {
		return unmeasured
	}
	return gain(&v[0]) + " to " + gain(&v[1])
}

// Share writes a score from 0 to 1 as a percentage.
func Share(v *float64) string {
	if v == nil {
		return unmeasured
	}
	return fmt.Sprintf("%.1f%%", 100**v)
}

// figure writes a measurement with about four digits.
func figure(v *float64) string {
	if v == nil {
		return unmeasured
	}
	decimals := 0
	if *v != 0 {
		decimals = min(max(3-int(math.Floor(math.Log10(math.Abs(*v)))), 0), 4)
	}
	return strconv.FormatFloat(*v, 'f', decimals, 64)
}

func unit(metric string) string {
	switch {
	case strings.HasSuffix(metric, "_ms"):
		return "ms"
	case metric == "request_throughput" || metric == "goodput":
		return "requests/s"
	case strings.HasPrefix(metric, "e2e_norm"):
		return "tokens/s a user"
	}
	return "tokens/s"
}

// Duration rounds d to what a person would say.
func Duration(d time.Duration) string {
	if d >= time.Hour {
		return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	}
	return d.Round(time.Second).String()
}

func ruling(o events.Outcome, reason events.Reason) string {
	return outcome(o) + " " + Word(string(reason))
}

func pValue(p float64) string {
	if p < 0.001 {
		return fmt.Sprintf("%.1e", p)
	}
	return fmt.Sprintf("%.3f", p)
}

func known[T any](v *T) string {
	if v == nil {
		return unmeasured
	}
	return Word(fmt.Sprint(*v))
}

func numbers(all ...int) (cells []string) {
	for _, n := range all {
		cells = append(cells, strconv.Itoa(n))
	}
	return cells
}

package page

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"gainsay/events"
	"gainsay/internal/base/wording"
)

const unmeasured = "–"

// signed writes a percentage with its sign, and a true minus.
func signed(v float64) string {
	return strings.Replace(fmt.Sprintf("%+.1f%%", v), "-", "−", 1)
}

func gain(v *float64) string { return ifMeasured(v, signed) }

func interval(v *[2]float64) string {
	return ifMeasured(v, func(v [2]float64) string { return signed(v[0]) + " to " + signed(v[1]) })
}

func times(v *float64) string {
	return ifMeasured(v, func(v float64) string { return fmt.Sprintf("%.2f×", v) })
}

func percent(v *float64) string {
	return ifMeasured(v, func(v float64) string { return fmt.Sprintf("%.1f%%", v) })
}

func number(v *int) string {
	return ifMeasured(v, func(n int) string { return grouped(strconv.Itoa(n)) })
}

func figure(v *float64) string { return ifMeasured(v, digits) }

func ifMeasured[T any](v *T, format func(T) string) string {
	if v == nil {
		return unmeasured
	}
	return format(*v)
}

// digits writes a measurement with about four of them.
func digits(v float64) string {
	if v == 0 {
		return "0"
	}
	decimals := min(max(3-int(math.Floor(math.Log10(math.Abs(v)))), 0), 3)
	return grouped(strconv.FormatFloat(v, 'f', decimals, 64))
}

func grouped(number string) string {
	whole, _, _ := strings.Cut(number, ".")
	for at := len(whole) - 3; at > 0 && number[at-1] != '-'; at -= 3 {
		number = number[:at] + "," + number[at:]
	}
	return number
}

func milliseconds(d time.Duration) string { return digits(d.Seconds()*1000) + " ms" }

func moment(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") }

func count(n int, noun string) string { return number(&n) + " " + wording.Plural(n, noun) }

// measure is how a key of events.Metrics, or an objective, reads to a person.
type measure struct{ Name, Unit string }

func measureOf(key string) measure {
	switch key {
	case "output_throughput", "input_throughput", "total_throughput":
		return measure{spaced(key), "tokens/s"}
	case "request_throughput", "goodput":
		return measure{spaced(key), "requests/s"}
	case "throughput_at_limits":
		return measure{"throughput within the limits", "tokens/s"}
	case "e2e_norm_intvty_p90":
		return measure{"interactivity (p90)", "tokens/s a user"}
	}
	kind, rest, _ := strings.Cut(strings.TrimSuffix(key, "_ms"), "_")
	name, ok := map[string]string{
		"ttft": "time to first token", "tpot": "time per output token", "itl": "time between chunks",
		"e2el": "time to a whole reply", "queue": "time in the queue",
	}[kind]
	if !ok {
		return measure{Name: key}
	}
	return measure{name + " (" + rest + ")", "ms"}
}

func capital(s string) string {
	if s == "" || s[0] < 'a' || s[0] > 'z' {
		return s
	}
	return strings.ToUpper(s[:1]) + s[1:]
}

var reasons = map[events.Reason]string{
	events.GainProven:                 "proven faster",
	events.LimitsMet:                  "brings the server within its limits",
	events.NoRegression:               "proven no slower",
	events.Regressed:                  "slower",
	events.GainBelowThreshold:         "no gain worth keeping",
	events.GainUnproven:               "too close to call",
	events.BothAxesRegressed:          "worse on both axes",
	events.LimitExceeded:              "breaks a limit",
	events.AccuracyDrop:               "loses accuracy",
	events.AccuracyUnproven:           "accuracy not proven",
	events.AccuracyUnavailable:        "accuracy could not be checked",
	events.Tradeoff:                   "a trade-off",
	events.InvalidMeasurement:         "invalid measurement",
	events.Duplicate:                  "same as an earlier launch",
	events.OutOfBudget:                "out of time",
	events.Reason(events.BadArgument): "the server refused an argument",
	events.Reason(events.NotReady):    "never became ready",
}

func reason(r events.Reason) string {
	if words, ok := reasons[r]; ok {
		return words
	}
	return spaced(string(r))
}

func spaced(code string) string { return strings.ReplaceAll(code, "_", " ") }

func stackWords(stack []string) string {
	return strings.Join(append([]string{"baseline"}, stack...), " + ")
}

// The tones, which are classes of the style sheet.
const (
	good  = "good"
	warn  = "warn"
	bad   = "bad"
	plain = "plain"
)

func tone(o events.Outcome, r events.Reason) string {
	switch {
	case o == events.Keep:
		return good
	case o == events.Failed, r == events.AccuracyDrop, r == events.Regressed, r == events.BothAxesRegressed:
		return bad
	case o == events.Skipped, r == events.GainBelowThreshold:
		return plain
	}
	return warn
}

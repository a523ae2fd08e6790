package page

import (
	"strings"
	"time"

	"gainsay/events"
	"gainsay/internal/base/wording"
)

// A page groups the thousands of its numbers, which a terminal does not.
func number(n *int) string { return wording.Grouped(wording.Whole(n)) }

func figure(v *float64) string { return wording.Grouped(wording.Figure(v)) }

func milliseconds(d time.Duration) string { return figure(new(d.Seconds()*1000)) + " ms" }

func moment(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") }

func count(n int, noun string) string { return number(&n) + " " + wording.Plural(n, noun) }

func capital(s string) string {
	if s == "" || s[0] < 'a' || s[0] > 'z' {
		return s
	}
	return strings.ToUpper(s[:1]) + s[1:]
}

// terms holds the words that differ when the servers were already running.
type terms struct {
	Running bool
	// Baseline is the name of the first side, and Trial the noun for one measurement of a side.
	Baseline, Trial string
}

func termsOf(plan *events.Plan) terms {
	switch {
	case !plan.Server.IsRunning():
		return terms{false, "Baseline", "launch"}
	case len(plan.Variants) == 0:
		return terms{true, "Server", "round"}
	case len(plan.Variants) == 1 && plan.Variants[0].Name == "B": // as in `gainsay compare URL_A URL_B`
		return terms{true, "A", "round"}
	}
	return terms{true, "Baseline", "round"}
}

// again names the baseline's second set of answers.
func (t terms) again() string {
	if t.Running {
		return t.Baseline + ", asked again"
	}
	return t.Baseline + ", launched again"
}

func stackWords(stack []string) string {
	return strings.Join(append([]string{"baseline"}, stack...), " + ")
}

// The tones are CSS classes that colour a result as good, doubtful, bad or neutral.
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
	case o == events.Failed, r == events.AccuracyDrop, r == events.FidelityDrop, r == events.Regressed, r == events.GuardExceeded, r == events.BothAxesRegressed:
		return bad
	case o == events.Skipped, r == events.GainBelowThreshold:
		return plain
	}
	return warn
}

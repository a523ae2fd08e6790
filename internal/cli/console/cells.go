package console

import (
	"fmt"
	"strconv"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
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

func unit(metric string) string { return summary.MeasureOf(metric).Unit }

func ruling(o events.Outcome, reason events.Reason) string {
	return outcome(o) + " " + Word(string(reason))
}

// known writes an optional value of any type on one line.
func known[T any](v *T) string {
	if v == nil {
		return wording.Unmeasured
	}
	return Word(fmt.Sprint(*v))
}

func numbers(all ...int) (cells []string) {
	for _, n := range all {
		cells = append(cells, strconv.Itoa(n))
	}
	return cells
}

// Package grading says which metric a comparison is graded on.
//
// It keeps two things apart: the grading that a session asked for, which is
// recorded once at its start, and the axis that each comparison really used.
// [Resolve] is the one place that picks an axis, for verdicts, the validation,
// the sweep and reports alike. It reads the log and never the environment.
package grading

import (
	"fmt"
	"maps"
	"slices"

	"gainsay/events"
)

// Record is the fold of a session's grading.
type Record struct {
	// Asked is what the session was started with.
	Asked events.Grading

	degraded map[string]int
}

// Apply folds in the session's next event.
func (r *Record) Apply(e *events.Event) {
	switch data := e.Data.(type) {
	case *events.SessionStarted:
		r.Asked, r.degraded = data.Plan.Grading, map[string]int{}
	case *events.VerdictReached:
		if data.DegradeReason != nil && r.degraded != nil {
			r.degraded[*data.DegradeReason]++
		}
	}
}

// Notes gives the count and reason of the comparisons that used another axis than the one asked for.
func (r *Record) Notes() []string {
	var notes []string
	for _, reason := range slices.Sorted(maps.Keys(r.degraded)) {
		notes = append(notes, fmt.Sprintf("%d comparison(s) fell back from %s to %s: %s",
			r.degraded[reason], r.Asked.Objective, outputThroughput, reason))
	}
	return notes
}

package sessions

import (
	"context"
	"maps"
	"slices"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/launch/recipe"
)

// mostLookedAt bounds how far back [Fitting] looks, so that a large store does not hold up a run.
const mostLookedAt = 500

// errEnough ends a reading early.
var errEnough = errors.New("enough has been read")

// Fitting returns the latest session that a plan could usefully start from, or nil. Such a session has reached a verdict, and
// tuned the same line, or else has the plan's name, folder and engine. Only the first events of the others are read.
// A session that cannot be read is passed over.
func Fitting(ctx context.Context, log *eventlog.Log, plan *events.Plan) *Identity {
	tunes := func(p *events.Plan) bool {
		return p.Workload != nil && p.TriesVariants() && !p.TestsRegression() && !p.Server.IsRunning() && p.Rerun == nil
	}
	if !tunes(plan) {
		return nil
	}
	counts, err := log.Count(ctx, eventlog.Filter{Writer: events.Operator})
	if err != nil {
		return nil
	}
	ids := slices.Sorted(maps.Keys(counts)) // Ids sort by time.
	line := recipe.Fingerprint(plan.Server, plan.Server.Baseline)
	for _, id := range slices.Backward(ids[max(0, len(ids)-mostLookedAt):]) {
		started := first[events.SessionStarted](ctx, log, id, events.Operator)
		if started == nil || !tunes(&started.Plan) {
			continue
		}
		was := &started.Plan
		edited := was.Name == plan.Name && was.Dir == plan.Dir && was.Server.Baseline.Engine == plan.Server.Baseline.Engine
		if (edited || recipe.Fingerprint(plan.Server, was.Server.Baseline) == line) &&
			first[events.VerdictReached](ctx, log, id, events.Gate) != nil && first[events.SessionWithdrawn](ctx, log, id, events.Operator) == nil {
			return &Identity{ID: id, Name: was.Name}
		}
	}
	return nil
}

// first returns a session's first payload of a type that the writer appends, or nil.
func first[T any](ctx context.Context, log *eventlog.Log, id string, writer events.Writer) (found *T) {
	_ = log.Reader(eventlog.Filter{Session: id, Writer: writer}).Read(ctx, func(e *events.Event) error {
		if found, _ = e.Data.(*T); found != nil {
			return errEnough
		}
		return nil
	})
	return found
}

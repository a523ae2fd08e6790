package sessions

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/launch/recipe"
)

// A large store must not hold up a run, so [Catalog.Fitting] looks only at the latest sessions of the store and of the plan's line.
const (
	latestOfStore = 16
	latestOfLine  = 8
)

// errEnough ends a reading early.
var errEnough = errors.New("enough has been read")

// Fitting returns the latest session that a plan could usefully start from, or nil. Such a session has reached a verdict, and
// tuned the same line, or else has the plan's name, folder and engine. Only the first events of the others are read.
// A session that cannot be read is passed over.
func (c Catalog) Fitting(ctx context.Context, log *eventlog.Log, plan *events.Plan) *Identity {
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
	line := recipe.Fingerprint(plan.Server, plan.Server.Baseline)
	ids := append(last(slices.Sorted(maps.Keys(counts)), latestOfStore), c.ofLine(line)...)
	slices.Sort(ids) // Ids sort by time.
	for _, id := range slices.Backward(slices.Compact(ids)) {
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

// RememberLine notes in a local file which line a session tunes, so that [Catalog.Fitting] finds it behind any number of others.
func (c Catalog) RememberLine(id string, plan *events.Plan) {
	line := recipe.Fingerprint(plan.Server, plan.Server.Baseline)
	if path := c.linePath(line); c.StateDir != "" && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, []byte(strings.Join(last(append(c.ofLine(line), id), latestOfLine), "\n")), 0o600) // Only a hint depends on it.
	}
}

func (c Catalog) ofLine(line string) []string {
	if c.StateDir == "" {
		return nil
	}
	text, _ := os.ReadFile(c.linePath(line)) // A line that has not been run has no file.
	return last(strings.Fields(string(text)), latestOfLine)
}

func (c Catalog) linePath(line string) string { return filepath.Join(c.StateDir, "lines", line) }

func last(ids []string, n int) []string { return ids[max(0, len(ids)-n):] }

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

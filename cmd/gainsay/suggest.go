package main

import (
	"context"
	"slices"

	"gainsay/events"
	"gainsay/events/store"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

// suggest returns this command for the latest session that suits it. That is for
// someone who named none, and got a latest session of no use. It is otherwise empty.
func (a *app) suggest(ctx context.Context, s *store.Store, args []string, suits func(summary.Listing) bool) string {
	if len(args) > 0 {
		return ""
	}
	// A store that cannot be listed only costs the suggestion.
	rows, _ := sessions.Catalog{StateDir: s.StateDir()}.Rows(ctx, s.Log(), func(error) {})
	for _, row := range slices.Backward(rows) {
		if !row.Imported && suits(row) {
			return a.commandLine(a.command, row.Session)
		}
	}
	return ""
}

// noteUnfinished points resume or stop, which found the latest session over, to one that is not.
func (a *app) noteUnfinished(ctx context.Context, s *store.Store, args []string) {
	if line := a.suggest(ctx, s, args, func(row summary.Listing) bool { return row.Status == events.StatusRunning }); line != "" {
		a.note("the latest session has ended. For an earlier one that has not: " + line)
	}
}

package main

import (
	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/cli/console"
	"gainsay/internal/session/sessions"
	"gainsay/projections/leaderboard"
)

func init() { register(leaderboardCommand) }

func leaderboardCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "leaderboard",
		GroupID: groupAnalysis,
		Short:   "Rank the sessions that can be compared",
		Long: "Sessions are ranked together only when they share model, workload, mode and graded axis.\n" +
			"Every other session that measures speed is listed apart, with the reason.",
		Example: "  gainsay leaderboard\n  gainsay leaderboard --json | jq '.boards[].entries[0].name'",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStore(cmd.Context(), false, func(s *store.Store) error {
				headers, err := sessions.List(cmd.Context(), s.Log())
				if err != nil {
					return err
				}
				var entries []leaderboard.Entry
				for _, h := range headers {
					view, err := sessions.Read(cmd.Context(), s.Log(), h.ID)
					if errors.Is(err, eventlog.ErrForged) { // which must hide no other session
						a.warnOfSession(err)
						continue
					}
					if err != nil {
						return err
					}
					if entry, ok := leaderboard.Of(&view.State); ok {
						entries = append(entries, entry)
					}
				}
				return printDocument(a, leaderboard.Rank(entries), console.Leaderboard)
			})
		},
	}
}

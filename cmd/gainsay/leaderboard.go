package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func leaderboardCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "leaderboard",
		Short: "Rank the sessions that can be compared",
		Long: "Sessions are ranked together only when they share model, workload, mode and graded axis.\n" +
			"Every other session that measures speed is listed apart, with the reason.",
		Example: "  gainsay leaderboard\n  gainsay leaderboard --json | jq '.boards[].entries[0].name'",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cli.Leaderboard(cmd.Context(), g.out, g.log) },
	}
}

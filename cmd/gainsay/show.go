package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func eventsCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:     "events [SESSION]",
		Short:   "Print a session's events as JSON Lines",
		Long:    "Each line holds the stored bytes, so its SHA-256 is the event's hash. With --json they form one array.",
		Example: `  gainsay events | jq 'select(.type == "gainsay.verdict.reached.v1") | .data'`,
		Args:    cobra.MaximumNArgs(1),
		RunE:    callWithArgument(g, cli.Events),
	}
}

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

func logsCommand(g *globals) *cobra.Command {
	var o cli.LogsOptions
	cmd := &cobra.Command{
		Use:     "logs [SESSION]",
		Short:   "Print what a session's servers wrote to stderr and stdout",
		Long:    "A launch's output is stored when it ends. A server that was already running has none.",
		Example: "  gainsay logs\n  gainsay logs my-session --variant fp8-kv",
		Args:    cobra.MaximumNArgs(1),
		RunE:    call(g, cli.Logs, &o, &o.Session),
	}
	cmd.Flags().StringVar(&o.Variant, "variant", "", "print only the launches of the variant `NAME`")
	return cmd
}

func sessionsCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:     "sessions",
		Short:   "List the sessions, oldest first",
		Example: "  gainsay sessions",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cli.Sessions(cmd.Context(), g.out, g.log) },
	}
}

func showCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:     "show [SESSION]",
		Short:   "Print a session, finished or not",
		Long:    "SESSION is an id, a unique prefix of one, or a name. It defaults to the latest session.",
		Example: "  gainsay show\n  gainsay show my-session --json | jq '.verdicts[].outcome'",
		Args:    cobra.MaximumNArgs(1),
		RunE:    callWithArgument(g, cli.Show),
	}
}

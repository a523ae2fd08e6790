package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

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

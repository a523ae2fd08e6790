package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func sessionsCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:     "sessions",
		Short:   "List the sessions, oldest first",
		Example: "  gainsay sessions",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cli.Sessions(cmd.Context(), g.out, g.log) },
	}
}

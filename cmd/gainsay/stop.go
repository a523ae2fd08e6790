package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func stopCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "stop [SESSION]",
		Short: "Wind a session down: skip the remaining variants, and validate what was kept",
		Long: `Stop skips the variants that are undecided, and validates what was kept. A search first
puts the best that it has found to the proof, unless it is stopped a second time.`,
		Example: "  gainsay stop my-session",
		Args:    cobra.MaximumNArgs(1),
		RunE:    callWithArgument(g, cli.Stop),
	}
}

package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func fleetCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "fleet",
		Short:   "List the hosts, their slots and trials, and whatever is held up",
		Example: "  gainsay fleet\n  gainsay fleet drain gpu-07\n  gainsay fleet undrain gpu-07",
		Args:    noSuchCommand,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cli.Fleet(cmd.Context(), g.out, g.log) },

		SuggestionsMinimumDistance: typoDistance,
	}
	onHost := func(name, short string, run work[string]) *cobra.Command {
		return &cobra.Command{
			Use: name + " HOST", Short: short, Example: "  gainsay fleet " + name + " gpu-07",
			Args: withUsageHint(cobra.ExactArgs(1)), RunE: callWithArgument(g, run),
		}
	}
	cmd.AddCommand(
		onHost("drain", "Let a host finish its attempts and claim no more, also after a restart", cli.Drain),
		onHost("undrain", "Let a drained host claim attempts again", cli.Undrain),
	)
	return cmd
}

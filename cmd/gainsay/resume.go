package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func resumeCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "resume [SESSION]",
		Short: "Go on with an interrupted session",
		Long: `Resume rebuilds the session from its events and runs it to its end. It reads no
plan file, data file or variable, secrets aside, and stops any server left behind.`,
		Example: "  gainsay resume\n  gainsay resume my-session",
		Args:    cobra.MaximumNArgs(1),
		RunE:    callWithArgument(g, cli.Resume),
	}
}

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

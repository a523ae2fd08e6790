package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func doctorCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the engines, GPUs, container runtime, sandbox, store and bus",
		Long: `Doctor says what this machine has, and gives a remedy for whatever it lacks. It changes nothing.

Exit status: 1 when something stops every session, such as a damaged store, and otherwise 0.`,
		Example: "  gainsay doctor\n  gainsay doctor --nats tls://nats1.example.com --creds operator.creds --json",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cli.Doctor(cmd.Context(), g.out, g.log) },
	}
}

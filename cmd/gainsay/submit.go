package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func submitCommand(g *globals) *cobra.Command {
	var o cli.SubmitOptions
	cmd := &cobra.Command{
		Use:   "submit PLAN",
		Short: "Start a session for the fleet's services to run, and print its id",
		Long: `Submit stores a plan and its data in the log. Its programs, models and secrets are
needed on the launchers' hosts, and not on this machine.

With --wait it shows progress, prints the session and exits as run does. Ctrl-C
then leaves the session running: 'gainsay stop' winds it down.`,
		Example: "  gainsay submit plan.yaml --nats nats://nats-1:4222\n  gainsay submit plan.yaml --wait --json",
		Args:    cobra.ExactArgs(1),
		RunE:    call(g, cli.Submit, &o, &o.Path),
	}
	cmd.Flags().BoolVar(&o.Wait, "wait", false, "show progress until the session ends, and print it")
	planFlags(cmd, &o.PlanOptions)
	return cmd
}

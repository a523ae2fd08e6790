package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/sim"
)

func init() { register(simulateCommand) }

func simulateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "simulate [flags]",
		Short:   "Serve a simulated model with a known speed, known answers and faults on demand",
		Example: "  gainsay simulate --port 8000 --ttft 50ms --gap 10ms",
		GroupID: groupMeasuring,
		// The simulator takes flags that only its rules declare, and refuses the rest as an engine would.
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if status := sim.Main(cmd.Context(), args, a.stdout, a.stderr); status != 0 {
				return exitStatus(status)
			}
			return nil
		},
	}
	cmd.SetHelpFunc(func(*cobra.Command, []string) { sim.Help(a.stdout) })
	return cmd
}

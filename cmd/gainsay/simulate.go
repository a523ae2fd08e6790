package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
	"gainsay/internal/sim"
)

func simulateCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "simulate [flags]",
		Short:   "Serve a simulated model with a known speed, known answers and faults on demand",
		Example: "  gainsay simulate --port 8000 --ttft 50ms --gap 10ms",
		// The simulator parses its own flags, since its --effect rules can declare new ones.
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if status := sim.Main(cmd.Context(), args, g.out.Stdout, g.out.Stderr); status != 0 {
				return cli.ExitStatus(status)
			}
			return nil
		},
	}
	cmd.SetHelpFunc(func(*cobra.Command, []string) { sim.Help(g.out.Stdout) })
	return cmd
}

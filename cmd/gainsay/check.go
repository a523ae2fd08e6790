package main

import (
	"time"

	"github.com/spf13/cobra"

	"gainsay/internal/base/badinput"
	"gainsay/internal/cli"
)

func checkCommand(g *globals) *cobra.Command {
	var o cli.PlanOptions
	var launchTime time.Duration
	cmd := &cobra.Command{
		Use:   "check [PLAN]",
		Short: "Validate a plan, show each variant's argv and estimate the cost, launching nothing",
		Long: `Check refuses what 'gainsay run' would refuse, and also any flag that the installed
engine lacks, which it learns from the engine's --help. PLAN defaults to plan.yaml.`,
		Example: "  gainsay check plan.yaml --launch-time 6m",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if launchTime < 0 {
				return badinput.Errorf("give a time such as 6m", "--launch-time is negative")
			}
			if o.Path, err = planPath(args); err != nil {
				return err
			}
			return cli.Check(cmd.Context(), g.out, o, launchTime)
		},
	}
	cmd.Flags().DurationVar(&launchTime, "launch-time", 0, "how long one launch takes, boot and measurement together")
	planFlags(cmd, &o)
	noFlagCheckFlag(cmd, &o)
	return cmd
}

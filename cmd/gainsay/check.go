package main

import (
	"os"

	"github.com/spf13/cobra"

	"gainsay/internal/badinput"
	"gainsay/internal/console"
	"gainsay/internal/forecast"
	"gainsay/internal/plan"
)

func init() { register(checkCommand) }

func checkCommand(a *app) *cobra.Command {
	options := plan.Options{Environ: os.Environ(), Progress: a.stderr}
	cmd := &cobra.Command{
		Use:     "check PLAN",
		GroupID: groupTuning,
		Short:   "Validate a plan, show each variant's argv and estimate the cost, launching nothing",
		Example: "  gainsay check plan.yaml --launch-time 6m",
		Args:    cobra.ExactArgs(1),
	}
	launchTime := cmd.Flags().Duration("launch-time", 0, "how long one launch takes, boot and measurement together")
	planFlags(cmd, &options)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *launchTime < 0 {
			return badinput.Errorf("give a time such as 6m", "--launch-time is negative")
		}
		resolved, err := plan.Load(cmd.Context(), args[0], options)
		if err != nil {
			return err
		}
		preview, err := forecast.NewPreview(&resolved.Plan, *launchTime)
		if err != nil {
			return err
		}
		if a.json {
			return a.printJSON(preview)
		}
		return console.Preview(a.stdout, preview)
	}
	return cmd
}

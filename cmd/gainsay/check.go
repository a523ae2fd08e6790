package main

import (
	"os"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/internal/base/badinput"
	"gainsay/internal/cli/console"
	"gainsay/internal/plan"
	"gainsay/internal/session/forecast"
)

func init() { register(checkCommand) }

func checkCommand(a *app) *cobra.Command {
	options := plan.Options{Environ: os.Environ(), Progress: a.stderr}
	cmd := &cobra.Command{
		Use:     "check [PLAN]",
		GroupID: groupTuning,
		Short:   "Validate a plan, show each variant's argv and estimate the cost, launching nothing",
		Long: `Check refuses what 'gainsay run' would refuse, and also any flag that the installed
engine lacks, which it learns from the engine's --help. PLAN defaults to plan.yaml.`,
		Example: "  gainsay check plan.yaml --launch-time 6m",
		Args:    cobra.MaximumNArgs(1),
	}
	launchTime := cmd.Flags().Duration("launch-time", 0, "how long one launch takes, boot and measurement together")
	planFlags(cmd, &options)
	var skipFlags bool
	flagCheckFlag(cmd, &skipFlags)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *launchTime < 0 {
			return badinput.Errorf("give a time such as 6m", "--launch-time is negative")
		}
		path, err := planPath(args)
		if err != nil {
			return err
		}
		resolved, err := plan.Load(cmd.Context(), path, options)
		if err != nil {
			return err
		}
		preview, err := forecast.NewPreview(&resolved.Plan, *launchTime)
		if err != nil {
			return err
		}
		notes := []string{"the flags were not checked: --no-flag-check was given."}
		if !skipFlags {
			if notes, err = a.checkFlags(cmd.Context(), &resolved.Plan, options.Environ); err != nil {
				return errors.Wrap(err, path)
			}
		}
		preview.Notes = append(preview.Notes, notes...)
		return printDocument(a, preview, console.Preview)
	}
	return cmd
}

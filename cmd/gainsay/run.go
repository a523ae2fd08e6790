package main

import (
	"io/fs"
	"os"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/internal/base/badinput"
	"gainsay/internal/plan"
)

func init() { register(runCommand) }

func runCommand(a *app) *cobra.Command {
	options := plan.Options{Environ: os.Environ(), Progress: a.stderr}
	var stated scoreFlag
	var skipFlags bool
	cmd := &cobra.Command{
		Use:     "run [PLAN]",
		GroupID: groupTuning,
		Short:   "Run a plan to its end, and print the session",
		Long: `Run measures the baseline, tries each variant on top of those already kept, and
validates the result. Ctrl-C loses nothing that has finished: 'gainsay resume' goes on.
PLAN defaults to plan.yaml, which 'gainsay init' writes.

Exit status: 0 done, with or without a KEEP; 1 failed, degraded or regressed;
2 bad input; 3 an inconclusive regression test; 130 interrupted.`,
		Example: "  gainsay run plan.yaml\n  gainsay run plan.yaml --json | jq .validation",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := planPath(args)
			if err != nil {
				return err
			}
			resolved, err := plan.Load(cmd.Context(), path, options)
			if err != nil {
				return err
			}
			if stated.value != nil {
				resolved.Plan.Notes = append(resolved.Plan.Notes, "--baseline-score is ignored: variants are held only against the baseline's own measured answers")
			}
			if !skipFlags {
				if err := a.warnOfFlags(cmd.Context(), &resolved.Plan, options.Environ); err != nil {
					return err
				}
			}
			return a.runPlan(cmd.Context(), resolved)
		},
	}
	planFlags(cmd, &options)
	flagCheckFlag(cmd, &skipFlags)
	cmd.Flags().Var(&stated, "baseline-score", "ignored with a note: a run measures its own reference, so it needs no `SCORE`")
	return cmd
}

const defaultPlan = "plan.yaml"

// planPath returns the plan that a command names, or else the one that init writes.
func planPath(args []string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	if _, err := os.Stat(defaultPlan); errors.Is(err, fs.ErrNotExist) {
		return "", badinput.Errorf("name a plan, or write one with: gainsay init -- COMMAND...", "there is no %s in this folder", defaultPlan)
	}
	return defaultPlan, nil
}

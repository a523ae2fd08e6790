package main

import (
	"os"

	"github.com/spf13/cobra"

	"gainsay/internal/plan"
)

func init() { register(runCommand) }

func runCommand(a *app) *cobra.Command {
	options := plan.Options{Environ: os.Environ(), Progress: a.stderr}
	var stated scoreFlag
	cmd := &cobra.Command{
		Use:     "run PLAN",
		GroupID: groupTuning,
		Short:   "Run a plan to its end, and print the session",
		Long: `Run measures the baseline, tries each variant on top of those already kept, and
validates the result. Ctrl-C loses nothing that has finished: 'gainsay resume' goes on.

Exit status: 0 done, with or without a KEEP; 1 failed, degraded or regressed;
2 bad input; 3 an inconclusive regression test; 130 interrupted.`,
		Example: "  gainsay run plan.yaml\n  gainsay run plan.yaml --json | jq .validation",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			resolved, err := plan.Load(cmd.Context(), args[0], options)
			if err != nil {
				return err
			}
			if stated.value != nil {
				resolved.Plan.Notes = append(resolved.Plan.Notes, "--baseline-score is ignored: variants are held only against the baseline's own measured answers")
			}
			return a.runPlan(cmd.Context(), resolved)
		},
	}
	planFlags(cmd, &options)
	cmd.Flags().Var(&stated, "baseline-score", "ignored with a note: a run measures its own reference, so it needs no `SCORE`")
	return cmd
}

// planFlags adds the flags that change how a plan is resolved.
func planFlags(cmd *cobra.Command, options *plan.Options) {
	cmd.Flags().BoolVar(&options.NoEval, "no-eval", false, "do not check accuracy; every KEEP says so")
	sandboxFlag(cmd, &options.Unsandboxed)
}

func sandboxFlag(cmd *cobra.Command, unsandboxed *bool) {
	cmd.Flags().BoolVar(unsandboxed, "no-sandbox", false, "run model-written code without a sandbox, with all your own rights")
}

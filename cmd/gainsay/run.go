package main

import (
	"io/fs"
	"os"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/internal/base/badinput"
	"gainsay/internal/cli"
)

func runCommand(g *globals) *cobra.Command {
	var o cli.PlanOptions
	var score *float64
	cmd := &cobra.Command{
		Use:   "run [PLAN]",
		Short: "Run a plan to its end, and print the session",
		Long: `Run measures the baseline, tries each variant on top of those already kept, and
validates the result. Ctrl-C loses nothing that has finished: 'gainsay resume' goes on.
PLAN defaults to plan.yaml, which 'gainsay init' writes.

Exit status: 0 done, with or without a KEEP; 1 failed, degraded or regressed;
2 bad input; 3 an inconclusive regression test; 130 interrupted.`,
		Example: "  gainsay run plan.yaml\n  gainsay run plan.yaml --json | jq .validation",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if o.Path, err = planPath(args); err != nil {
				return err
			}
			return cli.Run(cmd.Context(), g.out, g.log, o, score)
		},
	}
	planFlags(cmd, &o)
	noFlagCheckFlag(cmd, &o)
	scoreFlag(cmd, &score, "ignored with a note: a run measures its own reference, so it needs no `SCORE`")
	return cmd
}

// planPath returns the plan that a command names, or else the one that init writes.
func planPath(args []string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	if _, err := os.Stat(cli.DefaultPlan); errors.Is(err, fs.ErrNotExist) {
		return "", badinput.Errorf("name a plan, or write one with: gainsay init -- COMMAND...", "there is no %s in this folder", cli.DefaultPlan)
	}
	return cli.DefaultPlan, nil
}

package main

import (
	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/internal/cli/console"
	"gainsay/internal/exchange"
	"gainsay/internal/session/evaluation"
)

func init() { register(compareCommand) }

func compareCommand(a *app) *cobra.Command {
	var reading exchange.Options
	var stated scoreFlag
	cmd := &cobra.Command{
		Use:     "compare A B",
		GroupID: groupMeasuring,
		Short:   "Pair two evaluations item by item",
		Long: `Compare gives the paired table and the exact McNemar test twice: with empty replies
counted as wrong, and over the items that both sides answered. A and B are sessions,
SESSION:VARIANT, or paths that 'gainsay import' reads; a path is not stored.

It refuses the same evidence twice, different data and a withdrawn session. Where answers
are missing, it pairs the rest, says INCOMPLETE and exits with 1. With A alone, it
holds A against --baseline-score.`,
		Example: "  gainsay compare on-llamacpp on-mlx\n  gainsay compare runs/a runs/b --json\n  gainsay compare my-eval --baseline-score 0.787",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && stated.value == nil {
				return usageError(cmd, errors.New("compare needs two runs, or one and --baseline-score"))
			}
			var runs []*evaluation.Run
			for _, ref := range args {
				run, err := a.findRun(cmd.Context(), ref, reading)
				if err != nil {
					return err
				}
				runs = append(runs, run)
			}
			c, err := compareRuns(runs, stated.value)
			if err != nil {
				return err
			}
			if reading.Rescore && (runs[0].Session != nil || runs[len(runs)-1].Session != nil) {
				c.Notes = append(c.Notes, "--rescore applies to paths; a session keeps its grades.")
			}
			return failUnless(c.Complete, printDocument(a, c, console.Comparison))
		},
	}
	stated.add(cmd)
	a.readingFlags(cmd, &reading)
	return cmd
}

func compareRuns(runs []*evaluation.Run, stated *float64) (*evaluation.Comparison, error) {
	if len(runs) == 1 {
		return evaluation.Compare(runs[0], *stated)
	}
	return evaluation.Pair(runs[0], runs[1], stated)
}

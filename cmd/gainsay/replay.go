package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/audit"
	"gainsay/internal/audit/replay"
	"gainsay/internal/cli/console"
)

func init() { register(replayCommand) }

func replayCommand(a *app) *cobra.Command {
	var at string
	var settings []string
	cmd := &cobra.Command{
		Use:     "replay [SESSION|BUNDLE]",
		GroupID: groupAnalysis,
		Short:   "Show a session as it was at an event, or as it reads under other rules",
		Long: `Replay writes nothing and measures nothing. Where other rules would need evidence
that was never gathered, it says so, and a stack that was never validated has no headline.

The keys of --set are objective, min_gain_pct, max_loss_pct, noise_pct,
false_keep_rate, max_pairs, max_drop_pct and limits.METRIC (null lifts a limit).`,
		Example: "  gainsay replay --at 10m\n  gainsay replay --set min_gain_pct=5 --set limits.ttft_p99_ms=500",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withSource(cmd.Context(), args, func(source audit.Source) error {
				moment, err := replay.At(cmd.Context(), source, at)
				if err != nil {
					return err
				}
				result, err := moment.Judge(settings)
				if err != nil {
					return err
				}
				return printDocument(a, result, console.Replay)
			})
		},
	}
	cmd.Flags().StringVar(&at, "at", "", "stop after `EVENT`: an id or prefix, a number from 1, a time, or a duration since the start")
	cmd.Flags().StringArrayVar(&settings, "set", nil, "judge the evidence with the rule `KEY=VALUE`; can be repeated")
	return cmd
}

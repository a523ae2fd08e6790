package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func replayCommand(g *globals) *cobra.Command {
	var o cli.ReplayOptions
	cmd := &cobra.Command{
		Use:   "replay [SESSION|BUNDLE]",
		Short: "Show a session as it was at an event, or as it reads under other rules",
		Long: `Replay writes nothing and measures nothing. Where other rules would need evidence
that was never gathered, it says so, and a stack that was never validated has no headline.

The keys of --set are objective, min_gain_pct, max_loss_pct, noise_pct,
false_keep_rate, max_pairs, max_drop_pct and limits.METRIC (null lifts a limit).`,
		Example: "  gainsay replay --at 10m\n  gainsay replay --set min_gain_pct=5 --set limits.ttft_p99_ms=500",
		Args:    cobra.MaximumNArgs(1),
		RunE:    call(g, cli.Replay, &o, &o.Source),
	}
	cmd.Flags().StringVar(&o.At, "at", "", "stop after `EVENT`: an id or prefix, a number from 1, a time, or a duration since the start")
	cmd.Flags().StringArrayVar(&o.Settings, "set", nil, "judge the evidence with the rule `KEY=VALUE`; can be repeated")
	return cmd
}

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
false_keep_rate, max_pairs, max_drop_pct, max_divergence, limits.METRIC (null lifts a limit),
guards.METRIC (guards=off lifts them all), and for a capacity gpu_hour_usd and target_rate.`,
		Example: "  gainsay replay --at 10m\n  gainsay replay --set min_gain_pct=5 --set limits.ttft_p99_ms=500",
		Args:    cobra.MaximumNArgs(1),
		RunE:    call(g, cli.Replay, &o, &o.Source),
	}
	cmd.Flags().StringVar(&o.At, "at", "", "stop after `EVENT`: an id or prefix, a number from 1, a time, or a duration since the start")
	cmd.Flags().StringArrayVar(&o.Settings, "set", nil, "judge the evidence with the rule `KEY=VALUE`; can be repeated")
	return cmd
}

func rerunCommand(g *globals) *cobra.Command {
	var o cli.RerunOptions
	cmd := &cobra.Command{
		Use:   "rerun [SESSION|BUNDLE]",
		Short: "Measure a session's baseline against its best again, as a new session",
		Long: `Rerun takes a fixed number of fresh pairs, checks the answers, and sets the result
beside the original. It runs the recorded command lines with your rights, so it
prints them first. Those of a bundle, a shared log, another user or another machine
run only if you agree at a terminal, or give --yes.

Exit status: 0 measured, confirmed or not; 1 failed; 2 bad input; 130 interrupted.`,
		Example: "  gainsay rerun my-session\n  gainsay rerun claim.tar --dry\n  gainsay rerun claim.tar --dir ~/models --pairs 8",
		Args:    cobra.MaximumNArgs(1),
		RunE:    call(g, cli.Rerun, &o, &o.Source),
	}
	flags := cmd.Flags()
	flags.IntVar(&o.Pairs, "pairs", 0, "measure `N` pairs (default: as many as the claim had, and at least 4)")
	flags.StringVar(&o.Dir, "dir", "", "run the commands in `DIR` (default: the recorded folder, or this one if that is gone)")
	flags.BoolVar(&o.Dry, "dry", false, "print the commands, and run nothing")
	flags.BoolVarP(&o.Yes, "yes", "y", false, "run the commands without asking, even if they are someone else's")
	sandboxFlag(cmd, &o.Unsandboxed)
	return cmd
}

func traceCommand(g *globals) *cobra.Command {
	var o cli.TraceOptions
	cmd := &cobra.Command{
		Use:   "trace VERDICT [SESSION|BUNDLE]",
		Short: "Follow a verdict down to its trials, request records and answers",
		Long: `VERDICT is the id of a verdict or a validation, a unique prefix of one, a variant's
name, or 'validation'. Without a session, a name means the latest that has it.
The JSON always holds every request record and answer.`,
		Example: "  gainsay trace fp8-kv\n  gainsay trace validation claim.tar --full\n  gainsay trace fp8-kv --json | jq '.attempts[].trials[].argv'",
		Args:    cobra.RangeArgs(1, 2),
		RunE:    call(g, cli.Trace, &o, &o.Verdict, &o.Source),
	}
	cmd.Flags().BoolVar(&o.Full, "full", false, "list every request record and answer, and not only the answers that flipped")
	return cmd
}

func verifyCommand(g *globals) *cobra.Command {
	var o cli.VerifyOptions
	var printKey bool
	cmd := &cobra.Command{
		Use:   "verify [SESSION|BUNDLE]",
		Short: "Check a session's record, and work every figure and verdict out again",
		Long: `Verify checks every chain, blob and checkpoint. It computes metrics from request
records, grades from answers and each decision from those, and names the first
event that disagrees. A bundle needs no store and no network.

Exit status: 0 verified; 1 not verified; 2 bad input.`,
		Example: "  gainsay verify\n  gainsay verify --print-key > team.key\n  gainsay verify claim.tar --key team.key",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if printKey {
				return cli.PrintKey(cmd.Context(), g.out, g.log)
			}
			return call(g, cli.Verify, &o, &o.Source)(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&o.TrustedKeys, "key", nil, "accept only the signer with this public `KEY`, or those in this file; can be repeated")
	flags.BoolVar(&printKey, "print-key", false, "print the public key that signs this store's checkpoints, and stop")
	flags.BoolVar(&o.RunCode, "run-code", false, "run model-written code again to check its grades")
	sandboxFlag(cmd, &o.Unsandboxed)
	return cmd
}

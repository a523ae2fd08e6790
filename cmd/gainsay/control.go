package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func proposeCommand(g *globals) *cobra.Command {
	var o cli.ProposeOptions
	cmd := &cobra.Command{
		Use:   "propose SESSION FILE",
		Short: "Add variants to a live session, from a script or an agent",
		Long: `Propose adds the variants in FILE, or on standard input if it is -, to a session that
has not ended. FILE is YAML or JSON: one variant, a list, or {variants: [...]}. They
get the same proof as the plan's own, and cannot change its workload, grading or
evaluation. A plan with await_proposals: true stays open until 'gainsay stop'.

A variant that could run other code, such as another command or LD_PRELOAD, fails
without a launch unless the plan's allow_in_proposals lists that. So does one that
lowers a limit, drops a feature, or changes the API key, TLS or the served name.
The others are tried.

Exit status: 0 taken; 1 the session ended before it judged them; 2 bad input, or a
variant was refused.`,
		Example: `  gainsay propose my-session more.yaml
  echo '{"name": "fp8", "extra_args": "--kv-cache-dtype fp8"}' | gainsay propose my-session - --wait --json`,
		Args: cobra.ExactArgs(2),
		RunE: call(g, cli.Propose, &o, &o.Session, &o.Path),
	}
	cmd.Flags().BoolVar(&o.Wait, "wait", false, "wait for their verdicts")
	return cmd
}

func resumeCommand(g *globals) *cobra.Command {
	return withShareFlags(&cobra.Command{
		Use:   "resume [SESSION]",
		Short: "Go on with an interrupted session",
		Long: `Resume rebuilds the session from its events and runs it to its end. It reads no
plan file, data file or variable, secrets aside, and stops any server left behind.
SESSION defaults to the latest session that was interrupted.`,
		Example: "  gainsay resume\n  gainsay resume my-session",
		Args:    cobra.MaximumNArgs(1),
		RunE:    callWithArgument(g, cli.Resume),
	}, g)
}

func stopCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "stop [SESSION]",
		Short: "Wind a session down: skip the remaining variants, and validate what was kept",
		Long: `Stop skips the variants that are undecided, and validates what was kept. A search first
tests the best that it has found, unless it is stopped a second time. SESSION
defaults to the latest session or, if that has ended, to the only one that is running.`,
		Example: "  gainsay stop my-session",
		Args:    cobra.MaximumNArgs(1),
		RunE:    callWithArgument(g, cli.Stop),
	}
}

func withdrawCommand(g *globals) *cobra.Command {
	var o cli.WithdrawOptions
	cmd := &cobra.Command{
		Use:   "withdraw SESSION --reason TEXT",
		Short: "Say that a session's figures should not be used; nothing is deleted",
		Long: `A withdrawn session's cell in a matrix is blank and gives the reason, and compare refuses
the session. Its events stay, and 'gainsay show' still prints it. It cannot be undone.`,
		Example: `  gainsay withdraw on-mlx --reason "the server had the wrong model loaded"`,
		Args:    cobra.ExactArgs(1),
		RunE:    call(g, cli.Withdraw, &o, &o.Session),
	}
	cmd.Flags().StringVar(&o.Reason, "reason", "", "why, as `TEXT`")
	return cmd
}

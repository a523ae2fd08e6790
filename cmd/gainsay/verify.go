package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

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

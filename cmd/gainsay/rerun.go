package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func rerunCommand(g *globals) *cobra.Command {
	var o cli.RerunOptions
	cmd := &cobra.Command{
		Use:   "rerun [SESSION|BUNDLE]",
		Short: "Measure a session's baseline against its best again, as a new session",
		Long: `Rerun takes a fixed number of fresh pairs, checks the answers, and sets the result
beside the original. It runs the recorded command lines with your rights, so it
prints them first. At a terminal it asks before it runs those of a bundle.

Exit status: 0 measured, confirmed or not; 1 failed; 2 bad input; 130 interrupted.`,
		Example: "  gainsay rerun my-session\n  gainsay rerun claim.tar --dry\n  gainsay rerun claim.tar --dir ~/models --pairs 8",
		Args:    cobra.MaximumNArgs(1),
		RunE:    call(g, cli.Rerun, &o, &o.Source),
	}
	flags := cmd.Flags()
	flags.IntVar(&o.Pairs, "pairs", 0, "measure `N` pairs (default: as many as the claim had, and at least 4)")
	flags.StringVar(&o.Dir, "dir", "", "run the commands in `DIR` (default: the recorded folder, or this one if that is gone)")
	flags.BoolVar(&o.Dry, "dry", false, "print the commands, and run nothing")
	flags.BoolVarP(&o.Yes, "yes", "y", false, "do not ask before running a bundle's commands")
	sandboxFlag(cmd, &o.Unsandboxed)
	return cmd
}

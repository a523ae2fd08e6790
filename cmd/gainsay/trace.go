package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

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

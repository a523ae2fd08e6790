package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/audit"
	"gainsay/internal/cli/console"
)

func init() { register(traceCommand) }

func traceCommand(a *app) *cobra.Command {
	var full bool
	cmd := &cobra.Command{
		Use:     "trace VERDICT [SESSION|BUNDLE]",
		GroupID: groupAudit,
		Short:   "Follow a verdict down to its trials, request records and answers",
		Long: `VERDICT is the id of a verdict or a validation, a unique prefix of one, a variant's
name, or 'validation'. Without a session, a name means the latest that has it.
The JSON always holds every request record and answer.`,
		Example: "  gainsay trace fp8-kv\n  gainsay trace validation claim.tar --full\n  gainsay trace fp8-kv --json | jq '.attempts[].trials[].argv'",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withSources(cmd.Context(), args[1:], func(sources []audit.Source) error {
				trace, err := audit.Trace(cmd.Context(), sources, args[0])
				switch {
				case err != nil:
					return err
				case a.json:
					return a.printJSON(trace)
				}
				return console.Trace(a.stdout, trace, full)
			})
		},
	}
	cmd.Flags().BoolVar(&full, "full", false, "list every request record and answer, and not only the answers that flipped")
	return cmd
}

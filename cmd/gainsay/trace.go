package main

import (
	"context"

	"github.com/spf13/cobra"

	"gainsay/events/store"
	"gainsay/internal/audit"
	"gainsay/internal/console"
	"gainsay/internal/sessions"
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

// withSources is withSource that takes every session in the store when none is named.
func (a *app) withSources(ctx context.Context, args []string, fn func([]audit.Source) error) error {
	if len(args) > 0 {
		return a.withSource(ctx, args, func(source audit.Source) error { return fn([]audit.Source{source}) })
	}
	return a.withStore(ctx, false, func(s *store.Store) error {
		headers, err := sessions.List(ctx, s.Log())
		if err != nil {
			return err
		}
		var all []audit.Source
		for _, h := range headers {
			all = append(all, audit.Stored{Log: s.Log(), Session: h.ID})
		}
		return fn(all)
	})
}

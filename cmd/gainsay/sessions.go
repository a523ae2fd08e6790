package main

import (
	"fmt"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/console"
	"gainsay/internal/sessions"
	"gainsay/internal/summary"
)

func init() { register(sessionsCommand) }

func sessionsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "sessions",
		GroupID: groupAnalysis,
		Short:   "List the sessions, oldest first",
		Example: "  gainsay sessions",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStore(cmd.Context(), false, func(s *store.Store) error {
				headers, err := sessions.List(cmd.Context(), s.Log())
				if err != nil {
					return err
				}
				rows := []summary.Listing{}
				for _, h := range headers {
					row, err := sessions.Catalog{StateDir: s.StateDir()}.Row(cmd.Context(), s.Log(), h)
					if errors.Is(err, eventlog.ErrForged) { // which must hide no other session
						fmt.Fprintf(a.stderr, "warning: %s\n", console.Word(err.Error()))
						continue
					}
					if err != nil {
						return err
					}
					rows = append(rows, row)
				}
				if a.json {
					return a.printJSON(rows)
				}
				return console.Sessions(a.stdout, rows)
			})
		},
	}
}

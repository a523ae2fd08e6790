package main

import (
	"github.com/spf13/cobra"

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
					view, err := sessions.Read(cmd.Context(), s.Log(), h.ID)
					if err != nil {
						return err
					}
					rows = append(rows, view.Session().Listing())
				}
				if a.json {
					return a.printJSON(rows)
				}
				return console.Sessions(a.stdout, rows)
			})
		},
	}
}

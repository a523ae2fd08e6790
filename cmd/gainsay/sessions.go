package main

import (
	"github.com/spf13/cobra"

	"gainsay/events/store"
	"gainsay/internal/cli/console"
	"gainsay/internal/session/sessions"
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
				rows, err := sessions.Catalog{StateDir: s.StateDir()}.Rows(cmd.Context(), s.Log(), a.warnOfSession)
				if err != nil {
					return err
				}
				return printDocument(a, rows, console.Sessions)
			})
		},
	}
}

package main

import (
	"github.com/spf13/cobra"

	"gainsay/events/store"
	"gainsay/internal/session/summary"
)

func init() { register(showCommand) }

func showCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "show [SESSION]",
		GroupID: groupAnalysis,
		Short:   "Print a session, finished or not",
		Long:    "SESSION is an id, a unique prefix of one, or a name. It defaults to the latest session.",
		Example: "  gainsay show\n  gainsay show my-session --json | jq '.verdicts[].outcome'",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withView(cmd.Context(), args, func(_ *store.Store, view *summary.View) error {
				return a.printSession(view)
			})
		},
	}
}

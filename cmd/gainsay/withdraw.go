package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/session/sessions"
)

func init() { register(withdrawCommand) }

func withdrawCommand(a *app) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:     "withdraw SESSION --reason TEXT",
		GroupID: groupMeasuring,
		Short:   "Say that a session's figures should not be used; nothing is deleted",
		Long: `A withdrawn session's cell in a matrix is blank and gives the reason, and compare refuses
the session. Its events stay, and 'gainsay show' still prints it. It cannot be undone.`,
		Example: `  gainsay withdraw on-mlx --reason "the server had the wrong model loaded"`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// An empty name would mean the latest session, and an unset variable gives one.
			if reason = strings.TrimSpace(reason); reason == "" || args[0] == "" {
				return badinput.Errorf("the reason is shown in place of the figures", "withdraw needs a session and a --reason")
			}
			ctx := cmd.Context()
			return a.withSession(ctx, args, func(s *store.Store, id string) error {
				if err := sessions.Request(ctx, s.Log(), id, &events.SessionWithdrawn{By: sessions.User(), Reason: reason}); err != nil {
					return err
				}
				fmt.Fprintf(a.stderr, "Session %s is withdrawn. Nothing was deleted.\n", id)
				if a.json {
					return a.printStored(ctx, s, id)
				}
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why, as `TEXT`")
	return cmd
}

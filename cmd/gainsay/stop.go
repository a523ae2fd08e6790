package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/events/store"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

func init() { register(stopCommand) }

func stopCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "stop [SESSION]",
		GroupID: groupTuning,
		Short:   "Wind a session down: skip the remaining variants, and validate what was kept",
		Long: `Stop skips the variants that are undecided, and validates what was kept. A search first
puts the best that it has found to the proof, unless it is stopped a second time.`,
		Example: "  gainsay stop my-session",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withView(cmd.Context(), args, func(s *store.Store, view *summary.View) error {
				id := view.State.Session
				if view.State.Ended.Known() {
					fmt.Fprintf(a.stderr, "Session %s has already ended.\n", id)
					a.noteUnfinished(cmd.Context(), s, args)
				} else {
					if err := sessions.Request(cmd.Context(), s.Log(), id, &events.StopRequested{By: sessions.User()}); err != nil {
						return err
					}
					fmt.Fprintf(a.stderr, "Session %s will validate what it has kept, and end. If nothing is running it:\n  %s\n", id, a.commandLine("resume", id))
				}
				if a.json {
					return a.printSession(view)
				}
				return nil
			})
		},
	}
}

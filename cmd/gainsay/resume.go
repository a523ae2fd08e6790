package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/session/sessions"
	"gainsay/internal/verdict/stats"
)

func init() { register(resumeCommand) }

func resumeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "resume [SESSION]",
		GroupID: groupTuning,
		Short:   "Go on with an interrupted session",
		Long: `Resume rebuilds the session from its events and runs it to its end. It reads no
plan file, data file or variable, secrets aside, and stops any server left behind.`,
		Example: "  gainsay resume\n  gainsay resume my-session",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withSession(cmd.Context(), args, func(s *store.Store, id string) error {
				fmt.Fprintf(a.stderr, "session %s\n", id)
				view, err := sessions.Read(cmd.Context(), s.Log(), id)
				if err != nil {
					return err
				}
				if view.State.Imported.Known() {
					return badinput.Errorf("'gainsay sessions' lists the others", "session %s was imported, so there is nothing to resume", id)
				}
				if version := view.State.Started.Data.Rules; version > stats.Version {
					return badinput.Errorf("Upgrade gainsay to go on with it.",
						"session %s uses version %d of the decision rules, and this version of gainsay knows only %d", id, version, stats.Version)
				}
				err = a.runSession(cmd.Context(), s, id)
				if view.State.Ended.Known() {
					a.noteUnfinished(cmd.Context(), s, args)
				}
				return err
			})
		},
	}
}

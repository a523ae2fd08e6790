package main

import (
	"bufio"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/store"
)

func init() { register(eventsCommand) }

func eventsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "events [SESSION]",
		GroupID: groupAnalysis,
		Short:   "Print a session's events as JSON Lines",
		Long:    "Each line holds the stored bytes, so its SHA-256 is the event's hash. With --json they form one array.",
		Example: `  gainsay events | jq 'select(.type == "gainsay.verdict.reached.v1") | .data'`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withSession(cmd.Context(), args, func(s *store.Store, id string) error {
				before, between, after := "", "\n", "\n"
				if a.json {
					before, between, after = "[\n", ",\n", "\n]\n"
				}
				out := bufio.NewWriter(a.stdout)
				err := s.Log().Reader(eventlog.Filter{Session: id}).Read(cmd.Context(), func(e *events.Event) error {
					_, err := out.Write(append([]byte(before), e.Raw...))
					before = between
					return err
				})
				if err == nil {
					_, err = out.WriteString(after)
				}
				return errors.CombineErrors(err, out.Flush())
			})
		},
	}
}

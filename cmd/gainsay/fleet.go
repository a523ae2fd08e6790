package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/cli/console"
	"gainsay/internal/fleet"
	"gainsay/internal/session/sessions"
)

func init() { register(fleetCommand) }

// order changes a host's state, and says what follows.
type order func(ctx context.Context, log *eventlog.Log, status *fleet.Status, host string) (string, error)

func fleetCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "fleet",
		GroupID: groupFleet,
		Short:   "List the hosts, their slots and trials, and whatever is held up",
		Example: "  gainsay fleet\n  gainsay fleet drain gpu-07\n  gainsay fleet undrain gpu-07",
		Args:    noSuchCommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStore(cmd.Context(), false, func(s *store.Store) error { return a.printFleet(cmd.Context(), s.Log()) })
		},
		SuggestionsMinimumDistance: typoDistance,
	}
	cmd.AddCommand(
		orderCommand(a, "drain", "Let a host finish its attempts and claim no more, also after a restart", a.drain),
		orderCommand(a, "undrain", "Let a drained host claim attempts again", undrain),
	)
	return cmd
}

func orderCommand(a *app, name, short string, give order) *cobra.Command {
	return &cobra.Command{
		Use: name + " HOST", Short: short, Example: "  gainsay fleet " + name + " gpu-07",
		Args: func(cmd *cobra.Command, args []string) error { return usageError(cmd, cobra.ExactArgs(1)(cmd, args)) },
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return a.withStore(ctx, false, func(s *store.Store) error {
				status, err := fleet.Read(ctx, s.Log())
				if err != nil {
					return err
				}
				outcome, err := give(ctx, s.Log(), status, args[0])
				if err != nil {
					return err
				}
				fmt.Fprintln(a.stderr, console.Text(outcome))
				if a.json {
					return a.printFleet(ctx, s.Log())
				}
				return nil
			})
		},
	}
}

func (a *app) drain(ctx context.Context, log *eventlog.Log, status *fleet.Status, host string) (string, error) {
	if !slices.ContainsFunc(status.Launchers, func(l fleet.Launcher) bool { return l.Host == host }) && !status.Drained(host) {
		return "", badinput.Errorf("'gainsay fleet' lists the hosts", "no launcher runs on a host named %q", host)
	}
	return fmt.Sprintf("%s will finish its attempts and claim no more. To undo:\n  %s", host, a.commandLine("fleet", "undrain", host)),
		fleet.OrderDrain(ctx, log, fleet.Drain{Host: host, By: sessions.User(), Since: time.Now().UTC()})
}

func undrain(ctx context.Context, log *eventlog.Log, status *fleet.Status, host string) (string, error) {
	if !status.Drained(host) {
		return "", badinput.Errorf("'gainsay fleet' lists the drained hosts", "no host named %q has been drained", host)
	}
	return host + " may claim attempts again.", fleet.Undrain(ctx, log, host)
}

func (a *app) printFleet(ctx context.Context, log *eventlog.Log) error {
	status, err := fleet.Read(ctx, log)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(status)
	}
	return console.Fleet(a.stdout, status, time.Now())
}

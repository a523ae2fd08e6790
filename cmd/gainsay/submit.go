package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/cli/console"
	"gainsay/internal/fleet"
	"gainsay/internal/fleet/daemon"
	"gainsay/internal/plan"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

func init() { register(submitCommand) }

// fleetCheck is how often a waiting submit looks for what holds its session up.
const fleetCheck = 2 * time.Second

func submitCommand(a *app) *cobra.Command {
	options := plan.Options{Environ: os.Environ(), Progress: a.stderr, Elsewhere: true}
	var wait bool
	cmd := &cobra.Command{
		Use:     "submit PLAN",
		GroupID: groupFleet,
		Short:   "Start a session for the fleet's services to run, and print its id",
		Long: `Submit stores a plan and its data in the log. Its programs, models and secrets are
needed on the launchers' hosts, and not on this machine.

With --wait it shows progress, prints the session and exits as run does. Ctrl-C
then leaves the session running: 'gainsay stop' winds it down.`,
		Example: "  gainsay submit plan.yaml --nats nats://nats-1:4222\n  gainsay submit plan.yaml --wait --json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			resolved, err := plan.Load(ctx, args[0], options)
			if err != nil {
				return err
			}
			return a.withStore(ctx, true, func(s *store.Store) error {
				id, err := a.startSession(ctx, s.Log(), resolved)
				if err != nil {
					return err
				}
				if wait {
					return a.await(ctx, s.Log(), id)
				}
				return a.printSubmitted(ctx, s.Log(), id)
			})
		},
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "show progress until the session ends, and print it")
	planFlags(cmd, &options)
	return cmd
}

func (a *app) printSubmitted(ctx context.Context, log *eventlog.Log, id string) error {
	view, err := sessions.Read(ctx, log, id)
	if err != nil {
		return err
	}
	if why := fleet.HoldUp(ctx, log, &view.State); why != "" {
		fmt.Fprintf(a.stderr, "waiting: %s\n", console.Text(why))
	}
	if a.json {
		return a.printSession(view)
	}
	_, err = fmt.Fprintln(a.stdout, id)
	return err
}

// await follows a session that other processes run, through any outage of the log.
func (a *app) await(ctx context.Context, log *eventlog.Log, id string) error {
	progress := console.NewProgress(a.stderr)
	var said string
	var checked time.Time
	for began := time.Now(); ; {
		following, stop := context.WithCancel(ctx)
		var view summary.View
		err := follow(following, log, id, &view, progress, func() {
			if view.State.Ended.Known() {
				stop()
			} else if time.Since(checked) >= fleetCheck {
				why := fleet.HoldUp(following, log, &view.State)
				if why == "" && view.State.LastDecision == nil && time.Since(began) > 2*fleetCheck {
					why = "no gate has taken the session up; is 'gainsay serve gate' running?"
				}
				if why != "" && why != said {
					fmt.Fprintf(progress, "waiting: %s\n", why)
				}
				said, checked = why, time.Now()
			}
		})
		stop()
		if err != nil && !errors.Is(err, eventlog.ErrDamaged) && daemon.Reach(ctx, log) != nil && ctx.Err() == nil {
			fmt.Fprintf(progress, "waiting: %v\n", err)
			continue
		}
		progress.Close()
		switch {
		case view.State.Ended.Known() && err == nil:
			return a.conclude(&view)
		case ctx.Err() != nil:
			fmt.Fprintf(a.stderr, "\nThe session goes on. To see it, or to wind it down:\n  %s\n  %s\n", a.commandLine("show", id), a.commandLine("stop", id))
			return exitInterrupted
		}
		return errors.WithHint(err, "the session may go on; see it with: "+a.commandLine("show", id))
	}
}

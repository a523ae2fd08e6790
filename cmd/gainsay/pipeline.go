package main

import (
	"context"
	"fmt"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"

	"gainsay/events"
	"gainsay/events/delivery"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/cli/console"
	"gainsay/internal/plan"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
	"gainsay/services/gate"
	"gainsay/services/launcher"
	"gainsay/services/report"
	"gainsay/services/scorer"
)

// refresh is how often the progress display reads the log.
const refresh = 500 * time.Millisecond

// runPlan starts a session and runs it to its end.
func (a *app) runPlan(ctx context.Context, resolved *plan.Resolved) error {
	return a.withStore(ctx, true, func(s *store.Store) error {
		id, err := a.startSession(ctx, s.Log(), resolved)
		if err != nil {
			return err
		}
		return a.runSession(ctx, s, id)
	})
}

func (a *app) startSession(ctx context.Context, log *eventlog.Log, resolved *plan.Resolved) (string, error) {
	id, err := sessions.Start(ctx, log, resolved.Plan, resolved.Blobs)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(a.stderr, "session %s\n", id)
	for _, note := range resolved.Plan.Notes {
		a.note(note)
	}
	return id, nil
}

// runSession hosts the four services for one session until it ends, and prints it.
func (a *app) runSession(ctx context.Context, s *store.Store, id string) error {
	progress := console.NewProgress(a.stderr)
	logger := plainLogger(progress)
	log := s.Log()
	if err := sessions.RefuseImported(ctx, log, id); err != nil {
		return err
	}
	signer, err := a.signer(s)
	if err != nil {
		return err
	}

	serving, stop := context.WithCancel(ctx)
	defer stop()
	group, serving := errgroup.WithContext(serving)
	group.Go(func() error { return gate.Run(serving, log, gate.Config{Session: id, Logger: logger}) })
	group.Go(func() error {
		return launcher.Run(serving, log, launcher.Config{Session: id, StateDir: s.StateDir(), Logger: logger})
	})
	group.Go(func() error { return scorer.Run(serving, log, scorer.Config{Session: id, Logger: logger}) })
	group.Go(func() error {
		return report.Run(serving, log, report.Config{Session: id, Signer: signer, Logger: logger})
	})
	var view summary.View
	group.Go(func() error {
		return follow(serving, log, id, &view, progress, func() {
			if view.State.Ended.Known() && report.Covers(view.Document, view.State.LastDecision) {
				stop()
			}
		})
	})
	err = group.Wait()
	progress.Close()

	switch {
	case view.State.Ended.Known() && err == nil:
	case ctx.Err() != nil:
		fmt.Fprintf(a.stderr, "\nInterrupted. Nothing finished is lost. To go on:\n  %s\n", a.commandLine("resume", id))
		return exitInterrupted
	case errors.Is(err, eventlog.ErrDamaged):
		return err
	default:
		return errors.WithHint(err, "the session is kept; once that is put right, go on with: "+a.commandLine("resume", id))
	}
	sessions.Catalog{StateDir: s.StateDir()}.Remember(&view)
	return a.conclude(&view)
}

// conclude prints a session that has ended, and returns its exit status.
func (a *app) conclude(view *summary.View) error {
	if !a.json {
		fmt.Fprintln(a.stderr)
	}
	if err := a.printSession(view); err != nil {
		return err
	}
	return sessionExit(view.Session())
}

// follow folds the session into view and shows its progress. It calls current each time that view has caught up.
func follow(ctx context.Context, log *eventlog.Log, id string, view *summary.View, progress *console.Progress, current func()) error {
	reader := log.Reader(eventlog.Filter{Session: id}).Skimming()
	caughtUp := false
	return delivery.Run(ctx, log, delivery.Service{
		Name: "progress", Session: id, Every: refresh,
		WakeOn: []events.Payload{(*events.TrialRequested)(nil), (*events.SessionEnded)(nil), (*events.ReportWritten)(nil)},
		Reconcile: func(ctx context.Context, _ string) error {
			err := reader.Read(ctx, func(e *events.Event) error {
				err := view.Apply(e)
				if err == nil && caughtUp {
					progress.Event(e, &view.State)
				}
				return err
			})
			if err != nil {
				return err
			}
			caughtUp = true
			progress.Update(&view.State)
			current()
			return nil
		},
	})
}

// sessionExit returns the exit status of a command that ran a session.
func sessionExit(s *summary.Session) error {
	switch {
	case s.Status != events.StatusCompleted:
		return exitFailed
	case s.Mode != events.ModeRegression:
	case s.Regression() == summary.Regressed:
		return exitFailed
	case s.Regression() == summary.Inconclusive:
		return exitInconclusive
	}
	return nil
}

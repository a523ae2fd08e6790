package cli

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"

	"gainsay/events"
	"gainsay/events/delivery"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/ptr"
	"gainsay/internal/cli/console"
	"gainsay/internal/plan"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
	"gainsay/services/gate"
	"gainsay/services/launcher"
	"gainsay/services/report"
	"gainsay/services/scorer"
)

// The progress display reads the log every progressInterval, and asks what holds the session up every observeInterval.
const progressInterval, observeInterval = 500 * time.Millisecond, 2 * time.Second

// refuseCredentials stops a command that would run the services in this process, since one role's credentials cannot serve all four.
func (at Location) refuseCredentials(command string) error {
	if at.Credentials == "" {
		return nil
	}
	return badinput.Errorf("on a fleet, 'gainsay submit PLAN --wait' starts a session, and the services run and resume it\n"+
		"to work on this machine alone, give --store DIR", "%s runs all four services itself, and credentials are one role's", command)
}

// withNewSession starts a session from a plan, and runs fn on it.
func withNewSession(ctx context.Context, out Output, at Location, resolved *plan.Resolved, fn func(s *store.Store, id string) error) error {
	return at.withCreatedStore(ctx, func(s *store.Store) error {
		id, err := sessions.Start(ctx, s.Log(), resolved.Plan, resolved.Blobs)
		if err != nil {
			return err
		}
		fmt.Fprintf(out.Stderr, "session %s\n", id)
		out.note(resolved.Plan.Notes...)
		return fn(s, id)
	})
}

// runPlan starts a session and runs it to its end.
func runPlan(ctx context.Context, out Output, at Location, command string, resolved *plan.Resolved) error {
	if err := at.refuseCredentials(command); err != nil {
		return err
	}
	return withNewSession(ctx, out, at, resolved, func(s *store.Store, id string) error { return runSession(ctx, out, at, s, id) })
}

// runSession runs the four services in this process until the session has ended and has its report, and then prints it.
func runSession(ctx context.Context, out Output, at Location, s *store.Store, id string) error {
	log, progress := s.Log(), console.NewProgress(out.Stderr)
	logger := plainLogger(progress)
	if err := sessions.RefuseImported(ctx, log, id); err != nil {
		return err
	}
	signer, err := at.Signer(s)
	if err != nil {
		return err
	}

	var holdUp atomic.Pointer[string]
	leave, err := log.Attend(id, func() string { return ptr.Value(holdUp.Load()) })
	if err != nil {
		return err
	}
	defer leave()

	serving, stop := context.WithCancel(ctx)
	defer stop()
	group, serving := errgroup.WithContext(serving)
	var offer atomic.Pointer[events.CapacityObserved]
	group.Go(func() error { return gate.Run(serving, log, gate.Config{Session: id, Box: offer.Load, Logger: logger}) })
	group.Go(func() error {
		return launcher.Run(serving, log, launcher.Config{
			Session: id, StateDir: s.StateDir(), Logger: logger, Share: at.Share, Offer: func(now events.CapacityObserved) { offer.Store(&now) },
			HoldUp: func(why string) { holdUp.Store(&why) },
		})
	})
	group.Go(func() error { return scorer.Run(serving, log, scorer.Config{Session: id, Logger: logger}) })
	group.Go(func() error {
		return report.Run(serving, log, report.Config{Session: id, Signer: signer, Logger: logger})
	})
	view := summary.View{CommandLine: at.commandLine}
	group.Go(func() error {
		defer stop()
		return follow(serving, log, id, &view, progress, func() bool {
			return view.State.Ended.Known() && report.Covers(view.Document, view.State.LastDecision)
		})
	})
	err = group.Wait()
	progress.Close()

	switch {
	case view.State.Ended.Known() && err == nil:
		sessions.Catalog{StateDir: s.StateDir()}.Remember(&view)
		return printEnded(out, &view)
	case ctx.Err() != nil:
		fmt.Fprintf(out.Stderr, "\nInterrupted. Nothing finished is lost. To go on:\n  %s\n", at.commandFor("resume", id))
		return ExitInterrupted
	case errors.Is(err, eventlog.ErrDamaged):
		return err
	}
	return errors.WithHint(err, "the session is kept; once that is put right, go on with: "+at.commandFor("resume", id))
}

// follow applies a session's events to view and shows its progress. Each time that view
// has caught up with the log it calls done, and returns if that reports true.
func follow(ctx context.Context, log *eventlog.Log, id string, view *summary.View, progress *console.Progress, done func() bool) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	reader := log.Reader(eventlog.Filter{Session: id}).Skimming()
	caughtUp, observed := false, time.Time{}
	return delivery.Run(ctx, log, delivery.Service{
		Name: "progress", Session: id, Every: progressInterval,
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
			if time.Since(observed) >= observeInterval {
				sessions.Observe(ctx, log, view)
				observed = time.Now()
			}
			progress.Update(view)
			if done() {
				stop()
			}
			return nil
		},
	})
}

// printEnded prints a session that has ended, and returns the exit status that its outcome calls for.
func printEnded(out Output, view *summary.View) error {
	if !out.JSON {
		fmt.Fprintln(out.Stderr)
	}
	if err := out.printSession(view); err != nil {
		return err
	}
	switch s := view.Session(); {
	// On running servers, status 1 says that a variant is worse. A session that could not go on has shown no such thing.
	case s.Status != events.StatusCompleted && (!s.Running || s.Mode != events.ModeRegression):
		return ExitFailed
	case s.Mode != events.ModeRegression:
	case s.Regression() == summary.Regressed:
		return ExitFailed
	case s.Regression() == summary.Inconclusive:
		return ExitInconclusive
	}
	return nil
}

// Package launcher is the service that runs trials: it starts servers, drives
// load, collects answers and records what happened. It never judges.
//
// A launcher has one slot, which it shares with every launcher that has the same
// state folder, so those never measure at once. No process of a trial outlives
// its trial.ended, and those that a crash leaves behind are gone before the slot
// is used again. All that a trial needs comes from the log, secrets aside, and no
// secret goes into it.
package launcher

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"

	"gainsay/events"
	"gainsay/events/delivery"
	"gainsay/events/eventlog"
	"gainsay/internal/host"
)

// Config sets up a launcher.
type Config struct {
	// Session limits the launcher to one session. Empty means every session.
	Session string
	// StateDir is a private folder on this machine, which stands for the slot.
	StateDir string
	// Lease is how long an attempt may stay silent before the gate revokes it; 0 is 30 seconds.
	Lease time.Duration
	// Logger may be nil.
	Logger *slog.Logger
}

type launcher struct {
	Config
	log   *eventlog.Log
	slot  *slot
	board *board
	host  func() events.Host
}

// Run serves requests for trials until ctx ends. It then stops the running
// trial, records that it was interrupted, and returns nil.
//
// When this machine lacks what a session needs, such as a secret, its program
// or its server, nothing is recorded and the session can be resumed. Run returns
// that as an error if it serves only that session, and otherwise logs it and
// leaves the attempt to another launcher.
func Run(ctx context.Context, log *eventlog.Log, config Config) error {
	config.Lease = cmp.Or(config.Lease, 30*time.Second)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.StateDir == "" || config.Lease < 0 {
		return errors.AssertionFailedf("a launcher needs a state folder, and a lease that is not negative")
	}
	slot, err := openSlot(config.StateDir, config.Logger)
	if err != nil {
		return err
	}
	l := &launcher{
		Config: config, log: log, slot: slot, board: newBoard(log),
		host: sync.OnceValue(func() events.Host { return host.Describe(ctx) }),
	}
	group, serving := errgroup.WithContext(ctx)
	group.Go(func() error {
		return delivery.Run(serving, log, delivery.Service{
			Name: "launcher", Session: config.Session, Logger: config.Logger, Reconcile: l.board.refresh,
			WakeOn: []events.Payload{(*events.TrialRequested)(nil), (*events.AttemptRevoked)(nil), (*events.SessionEnded)(nil)},
		})
	})
	group.Go(func() error { return l.work(serving) })
	return group.Wait()
}

func (l *launcher) work(ctx context.Context) error {
	for r := l.board.next(ctx); r != nil; r = l.board.next(ctx) {
		switch err := l.serve(ctx, r); {
		case err == nil:
		case errors.Is(err, eventlog.ErrDamaged):
			return err
		case ctx.Err() != nil, errors.Is(err, eventlog.ErrConflict):
			l.Logger.Debug("left an attempt", "session", r.session.id, "attempt", r.Attempt, "cause", err.Error())
		case l.Session != "":
			return err
		default:
			l.Logger.Error("cannot run an attempt here", "session", r.session.id, "attempt", r.Attempt,
				"cause", err.Error(), "hint", errors.FlattenHints(err))
		}
	}
	return nil
}

// serve takes the slot, and then does whatever the request's chain calls for.
func (l *launcher) serve(ctx context.Context, r *request) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(r.open, func() { cancel(errRevoked) })()

	err := l.slot.hold(ctx, func() error {
		// The wait may have been long.
		if err := l.board.refresh(ctx, r.session.id); err != nil || r.open.Err() != nil {
			return err
		}
		head, err := l.log.Head(ctx, r.chain())
		if err != nil {
			return errors.Wrapf(err, "reading attempt %s", r.Attempt)
		}
		if head != nil {
			return l.closeIfLost(ctx, r, head)
		}
		a, err := l.prepare(ctx, r)
		if err != nil {
			return err
		}
		return a.run(ctx)
	})
	if r.open.Err() != nil && !errors.Is(err, eventlog.ErrDamaged) {
		return nil // Nobody wants the attempt any more.
	}
	return err
}

// closeIfLost ends an attempt that this slot claimed and never ended. We hold
// the slot, so its launcher is dead, and the gate need not wait out the lease.
func (l *launcher) closeIfLost(ctx context.Context, r *request, head *events.Event) error {
	if _, ended := head.Data.(*events.AttemptEnded); ended {
		return nil
	}
	var first *events.Event
	enough := errors.New("the first event is enough")
	err := l.log.Reader(eventlog.Filter{Session: r.session.id, Writer: events.Launcher, Chain: r.Attempt}).Read(ctx, func(e *events.Event) error {
		first = e
		return enough
	})
	if first == nil {
		return errors.Wrapf(err, "reading attempt %s", r.Attempt)
	}
	if claim, ok := first.Data.(*events.AttemptClaimed); !ok || claim.Slot != l.slot.id {
		return nil
	}
	_, err = l.log.Append(ctx, r.chain(), head, events.Draft{
		Data:   &events.AttemptEnded{Failure: &events.Failure{Cause: events.LauncherLost, Detail: "the launcher stopped without ending the attempt"}},
		Causes: []events.Ref{first.Ref()},
	})
	return errors.Wrapf(err, "closing the lost attempt %s", r.Attempt)
}

package launcher

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events/eventlog"
)

// dispatch keeps the slots busy, and returns once ctx has ended and they are idle.
func (l *launcher) dispatch(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	var drain <-chan struct{}
	if l.Member != nil {
		drain = l.Member.Drain
	}
	// Refusals and rests run out with no event.
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for b := l.board; ctx.Err() == nil; {
		select {
		case <-drain:
			b.update(func() { b.leaving = true })
			drain = nil
		case <-b.changed:
		case <-tick.C:
		case <-ctx.Done():
			return
		}
		b.mu.Lock()
		bookings := l.pick(time.Now())
		left := b.leaving && !slices.ContainsFunc(l.slots, func(s *slot) bool { return s.trial != nil })
		b.mu.Unlock()
		if left {
			l.fail(errDrained)
		}
		for _, booked := range bookings {
			running.Go(func() { l.honour(ctx, booked) })
		}
	}
}

// honour runs a booking, draws the consequences and frees its slots.
func (l *launcher) honour(ctx context.Context, b booking) {
	a := &attempt{launcher: l, request: b.request, plan: b.session.started.Plan, place: b.place, slot: b.place[0]}
	err := a.serve(ctx)
	// A conflict means that another launcher has it, and a settled request that nobody wants it.
	failed := errors.Is(err, eventlog.ErrDamaged) ||
		err != nil && ctx.Err() == nil && b.open.Err() == nil && !errors.Is(err, eventlog.ErrConflict)
	if failed {
		l.refuse(b.session, err, false)
	}
	l.board.update(func() {
		if failed {
			// If it was claimed after all, the next look at it closes it as lost.
			delete(b.session.claimed, b.Attempt)
		}
		if a.ended != nil {
			l.tally(a, time.Now())
		}
		for _, s := range b.taken {
			s.trial = nil
		}
	})
}

// serve waits for the machine, and then does whatever the request's chain calls for.
func (a *attempt) serve(ctx context.Context) (err error) {
	r := a.request
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(r.open, func() { cancel(errRevoked) })()

	release, err := a.machine.hold(ctx, a.Member == nil || a.plan.Server.Requires.Exclusive)
	if err != nil {
		return err
	}
	defer release()
	defer func() {
		// One session's bug must not take the other slots' trials with it.
		if p := recover(); p != nil {
			err = errors.CombineErrors(errors.AssertionFailedf("attempt %s panicked: %v", r.Attempt, p), a.takeOver(a.slot))
		}
	}()
	for _, s := range a.place {
		if err := a.takeOver(s); err != nil {
			return err
		}
	}
	// A member's slots would queue for this. It hears of a revocation soon enough anyway.
	if a.Member == nil {
		err = a.refresh(ctx, r.session)
	}
	if err != nil || r.open.Err() != nil {
		return err
	}
	if taken, err := a.closeIfLost(ctx, r, a.place); taken || err != nil {
		return err
	}
	if err := a.prepare(ctx); err != nil {
		return err
	}
	a.board.update(func() { r.session.refusal = nil })
	return a.run(ctx)
}

package launcher

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/base/badinput"
	"gainsay/internal/fleet"
)

// refusalLasts is how soon a launcher looks again at a session that it could not run.
const refusalLasts = 4 * time.Second

// reconcile catches up with a session, and has a member make up its mind about it.
func (l *launcher) reconcile(ctx context.Context, id string) error {
	s := l.board.session(id)
	if err := l.refresh(ctx, s); err != nil {
		return err
	}
	l.board.mu.Lock()
	fits := slices.ContainsFunc(s.queue, func(r *request) bool { return len(r.places) > 0 })
	due := l.Member != nil && fits && !s.vetted && !s.refused(time.Now())
	l.board.mu.Unlock()
	if !due {
		return nil
	}
	if err := l.vet(ctx, &s.started.Plan); err != nil {
		l.refuse(s, err, true)
		return nil
	}
	l.board.update(func() {
		s.vetted = true
		if s.refusal != nil && s.refusal.byVetting {
			s.refusal = nil
		}
	})
	return nil
}

func (s *session) refused(now time.Time) bool { return s.refusal != nil && now.Before(s.refusal.until) }

// refuse leaves a session to other launchers for now.
func (l *launcher) refuse(s *session, err error, byVetting bool) {
	if l.Session != "" {
		l.fail(err)
		return
	}
	r := &refusal{reason: printable(err.Error()), plan: fleet.Digest(&s.started.Plan), until: time.Now().Add(refusalLasts), byVetting: byVetting}
	var repeated bool
	l.board.update(func() {
		repeated = s.refusal != nil && s.refusal.reason == r.reason
		s.refusal, s.vetted = r, false
	})
	if !repeated {
		l.Logger.Error("cannot run a session here", "session", s.id, "cause", r.reason)
	}
}

// refresh reads a session's new decisions, and posts its requests.
func (l *launcher) refresh(ctx context.Context, s *session) error {
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.decisions == nil && !s.ended {
		// Most sessions in a log are long over, and their last decision says so.
		head, err := l.log.Head(ctx, events.Decisions(s.id))
		if err != nil || head == nil {
			return err
		}
		if _, s.ended = head.Data.(*events.SessionEnded); !s.ended {
			s.decisions, s.unsettled, s.data = l.reader(events.Decisions(s.id)), map[string]*request{}, &sessionData{}
		}
	}
	if s.decisions == nil {
		return nil
	}
	if err := s.decisions.Read(ctx, s.apply); err != nil {
		return errors.Wrap(err, "reading the gate's decisions")
	}
	// Only now is it known which of the old requests were settled later on.
	s.fresh = slices.DeleteFunc(s.fresh, func(r *request) bool { return r.open.Err() != nil })
	for _, r := range s.fresh {
		if err := l.size(ctx, r); err != nil {
			return err
		}
	}
	l.board.post(s, s.fresh, s.ended)
	s.fresh, s.known = nil, true
	if s.ended {
		s.decisions, s.unsettled, s.data = nil, nil, nil
	}
	return nil
}

func (l *launcher) reader(c events.Chain) *eventlog.Reader {
	return l.log.Reader(eventlog.Filter{Session: c.Session, Writer: c.Writer, Chain: c.Name})
}

// size works out where a request could run.
func (l *launcher) size(ctx context.Context, r *request) error {
	s := r.session
	if s.started == nil {
		first, err := l.first(ctx, events.Control(s.id))
		if err != nil {
			return errors.Wrap(err, "reading the plan")
		}
		if s.started, _ = first.Data.(*events.SessionStarted); s.started == nil {
			return errors.Newf("session %s has no start", s.id)
		}
	}
	// A member's slots are its alone, so what they had claimed before it started is lost.
	if l.Member != nil && !s.known {
		if taken, err := l.closeIfLost(ctx, r, l.slots); err != nil {
			return err
		} else if taken {
			l.board.noteClaim(r.chain())
		}
	}
	need, slots := fleet.NeedOf(&s.started.Plan, r.Hardware, r.launches()...), make([]fleet.Slot, len(l.slots))
	for i, slot := range l.slots {
		slots[i] = slot.Slot
	}
	r.places = need.Places(slots)
	if len(r.places) == 0 && l.Session != "" {
		l.fail(errMisfit(need, slots))
	}
	return nil
}

// errMisfit tells the user of a lone launcher why its slots cannot meet a need, and what would help.
func errMisfit(need fleet.Need, slots []fleet.Slot) error {
	remedy := "Change server.requires, or use a machine that fits; `gainsay submit` gives a plan to a fleet."
	if need.Hardware != nil && *need.Hardware != slots[0].Hardware {
		remedy = "Measurements on unlike hardware cannot be compared, so resume the session on the kind that it began on, or start a new one here with `gainsay run`."
	}
	return badinput.Errorf(fmt.Sprintf("This machine is %q. %s", slots[0].Hardware, remedy), "this machine cannot run the session: %s", need.Misfit(slots))
}

func (l *launcher) first(ctx context.Context, chain events.Chain) (first *events.Event, err error) {
	enough := errors.New("the first event is enough")
	err = l.reader(chain).Read(ctx, func(e *events.Event) error {
		first = e
		return enough
	})
	if first != nil {
		return first, nil
	}
	return nil, errors.CombineErrors(err, errors.Newf("%s is empty", chain.Subject()))
}

// closeIfLost reports whether an attempt has been claimed. If that was by one of
// the idle slots given, its launcher is dead, and the gate need not wait out the lease.
func (l *launcher) closeIfLost(ctx context.Context, r *request, idle []*slot) (taken bool, err error) {
	head, err := l.log.Head(ctx, r.chain())
	if err != nil || head == nil {
		return false, errors.Wrapf(err, "reading attempt %s", r.Attempt)
	}
	if _, ended := head.Data.(*events.AttemptEnded); ended {
		return true, nil
	}
	first := head
	if head.Index > 0 {
		if first, err = l.first(ctx, r.chain()); err != nil {
			return false, errors.Wrapf(err, "reading attempt %s", r.Attempt)
		}
	}
	claim, ok := first.Data.(*events.AttemptClaimed)
	if !ok || !slices.ContainsFunc(idle, func(s *slot) bool { return s.id == claim.Slot }) {
		return true, nil
	}
	_, err = l.log.Append(ctx, r.chain(), head, events.Draft{
		Data:   &events.AttemptEnded{Failure: &events.Failure{Cause: events.LauncherLost, Detail: "the launcher stopped without ending the attempt"}},
		Causes: []events.Ref{first.Ref()},
	})
	return true, errors.Wrapf(err, "closing the lost attempt %s", r.Attempt)
}

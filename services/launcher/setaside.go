package launcher

import (
	"time"

	"gainsay/events"
	"gainsay/internal/fleet"
)

const (
	// maxStrikes failures in a row set a host or slot aside. After its rest, one more does.
	maxStrikes = 3
	firstRest  = 30 * time.Second
	longRest   = 16 * time.Minute
)

// strikes counts the attempts in a row that failed through no fault of their launch.
type strikes struct {
	count, rests int
	// session is the only one that they were of, if so. A plan can be bad in a way
	// that looks like the host's fault, and must not bench the fleet for everyone.
	session *string
	aside   *fleet.Aside
}

// add reports whether this strike begins a rest.
func (s *strikes) add(session *string, failure *events.Failure, now time.Time) bool {
	if s.count++; s.count == 1 {
		s.session = session
	} else if s.session != nil && (session == nil || *session != *s.session) {
		s.session = nil
	}
	if rest := s.resting(now); s.count < maxStrikes || rest != nil && rest.Session == s.session {
		return false
	}
	s.aside = &fleet.Aside{
		Reason: string(failure.Cause) + ": " + failure.Detail, Session: s.session,
		Until: now.Add(min(firstRest<<min(s.rests, 10), longRest)).UTC(),
	}
	s.rests++
	return true
}

func (s *strikes) resting(now time.Time) *fleet.Aside {
	if s.aside == nil || now.After(s.aside.Until) {
		return nil
	}
	return s.aside
}

func (s *strikes) bars(session string, now time.Time) bool {
	rest := s.resting(now)
	return rest != nil && (rest.Session == nil || *rest.Session == session)
}

// tally holds an attempt's end against the slot or the host, or clears both. It needs the board's lock.
func (l *launcher) tally(a *attempt, now time.Time) {
	failure, outcome := a.ended.Failure, "ok"
	if failure != nil {
		outcome = string(failure.Cause)
	}
	attemptsByOutcome.WithLabelValues(outcome).Inc()
	host := &l.board.strikes
	switch {
	case l.Member == nil: // The gate ends the session instead.
	case failure == nil:
		for _, s := range a.place {
			s.strikes = strikes{}
		}
		// Another session's success does not end the rest from one that fails here.
		if rest := host.resting(now); rest == nil || rest.Session == nil {
			*host = strikes{}
		}
	case failure.Cause == events.GPUOccupied && a.occupied != nil:
		if a.occupied.strikes.add(nil, failure, now) {
			l.Logger.Error("set a slot aside", "slot", a.occupied.index, "until", a.occupied.strikes.aside.Until, "cause", failure.Detail)
		}
	case failure.Cause == events.GPUOccupied, failure.Cause == events.PortTaken, failure.Cause == events.HostError:
		if host.add(&a.request.session.id, failure, now) {
			l.Logger.Error("set this host aside", "session", host.session, "until", host.aside.Until, "cause", host.aside.Reason)
		}
	}
}

// Package gate is the service that decides what to measure next and what to keep.
//
// It is a thin shell round a pure function: it folds a session's events, asks
// for the next decisions, and appends them to the decision chain by
// compare-and-append. Any number of gates may serve one session, because only
// one of them can win each append.
package gate

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/delivery"
	"gainsay/events/eventlog"
	"gainsay/internal/rules"
	"gainsay/projections/sharedstate"
	"gainsay/services/gate/internal/decide"
)

// leaseCheck is how often the gate looks for launchers that have fallen silent.
const leaseCheck = 2 * time.Second

// Config says which sessions a gate serves.
type Config struct {
	// Session limits the gate to one session. When empty it serves all.
	Session string
	Logger  *slog.Logger
}

// Run serves until ctx ends.
func Run(ctx context.Context, log *eventlog.Log, cfg Config) error {
	g := &gate{log: log, sessions: map[string]*session{}}
	return delivery.Run(ctx, log, delivery.Service{
		Name: "gate", Session: cfg.Session, Logger: cfg.Logger, Every: leaseCheck, Reconcile: g.reconcile,
		WakeOn: []events.Payload{
			(*events.SessionStarted)(nil), (*events.StopRequested)(nil), (*events.AttemptEnded)(nil), (*events.EvalScored)(nil),
		},
	})
}

type gate struct {
	log *eventlog.Log

	mu sync.Mutex
	// sessions holds nil for one that has ended.
	sessions map[string]*session
}

type session struct {
	reader *eventlog.Reader
	state  sharedstate.State
	// heard is the last event of the open attempt, and heardAt is when this gate
	// first saw it. Leases run on the gate's own clock, so clocks need not agree.
	heard   events.Ref
	heardAt time.Time
}

func (g *gate) session(id string) *session {
	g.mu.Lock()
	defer g.mu.Unlock()
	s, ok := g.sessions[id]
	if !ok {
		s = &session{reader: g.log.Reader(eventlog.Filter{Session: id})}
		g.sessions[id] = s
	}
	return s
}

func (g *gate) forget(id string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sessions[id] = nil
}

func (g *gate) reconcile(ctx context.Context, id string) error {
	s := g.session(id)
	for s != nil {
		if err := s.reader.Read(ctx, s.state.Apply); err != nil {
			return err
		}
		if s.state.Ended.Known() {
			g.forget(id)
			return nil
		}
		if started := s.state.Started.Data; started != nil && started.Rules > rules.Version {
			return errors.WithHint(
				errors.Newf("session %s uses version %d of the decision rules, and this build knows only %d", id, started.Rules, rules.Version),
				"upgrade Gainsay")
		}
		drafts := decide.Decide(&s.state)
		if len(drafts) == 0 {
			drafts = s.expireLease(time.Now())
		}
		if len(drafts) == 0 {
			return nil
		}
		_, err := g.log.Append(ctx, events.Decisions(id), s.state.LastDecision, drafts...)
		if err != nil && !errors.Is(err, eventlog.ErrConflict) {
			return errors.Wrap(err, "recording a decision")
		}
	}
	return nil
}

// expireLease revokes an attempt whose launcher has been silent for too long.
// It is the one decision that needs a clock, so it reaches Decide as an event.
func (s *session) expireLease(now time.Time) []events.Draft {
	a := s.state.Open()
	switch {
	case a == nil || a.Closed() || !a.Claim.Known():
	case a.Head != s.heard:
		s.heard, s.heardAt = a.Head, now
	case now.Sub(s.heardAt) > a.Claim.Data.Lease:
		return decide.Revoke(a, events.RevokedByLease)
	}
	return nil
}

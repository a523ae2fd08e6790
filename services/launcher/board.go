package launcher

import (
	"context"
	"slices"
	"sync"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
)

// request is a trial.requested that the gate has not yet settled.
type request struct {
	*events.TrialRequested
	ref     events.Ref
	session *session
	// open ends when the gate admits or revokes the attempt, or ends the session.
	open   context.Context
	settle context.CancelFunc
}

func (r *request) chain() events.Chain { return events.Attempt(r.session.id, r.Attempt) }

// session follows one session's decisions.
type session struct {
	id        string
	mu        sync.Mutex
	decisions *eventlog.Reader
	unsettled map[string]*request
	// fresh holds the requests that are read but not yet queued.
	fresh []*request
}

// board turns the gate's decisions into a queue of requests, oldest first.
type board struct {
	log      *eventlog.Log
	posted   chan struct{}
	mu       sync.Mutex
	sessions map[string]*session
	queue    []*request
}

func newBoard(log *eventlog.Log) *board {
	return &board{log: log, posted: make(chan struct{}, 1), sessions: map[string]*session{}}
}

// refresh catches up with a session's decisions.
func (b *board) refresh(ctx context.Context, id string) error {
	s := b.session(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.decisions.Read(ctx, s.apply); err != nil {
		return errors.Wrap(err, "reading the gate's decisions")
	}
	// Only now is it known which of the old requests were settled later on.
	b.mu.Lock()
	b.queue = slices.DeleteFunc(append(b.queue, s.fresh...), func(r *request) bool { return r.open.Err() != nil })
	b.mu.Unlock()
	s.fresh = nil
	select {
	case b.posted <- struct{}{}:
	default:
	}
	return nil
}

func (b *board) session(id string) *session {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sessions[id] == nil {
		chain := events.Decisions(id)
		b.sessions[id] = &session{
			id: id, unsettled: map[string]*request{},
			decisions: b.log.Reader(eventlog.Filter{Session: id, Writer: chain.Writer, Chain: chain.Name}),
		}
	}
	return b.sessions[id]
}

// next hands out each request once. It waits for one, and returns nil when ctx ends.
func (b *board) next(ctx context.Context) *request {
	for ctx.Err() == nil {
		b.mu.Lock()
		if len(b.queue) > 0 {
			r := b.queue[0]
			b.queue = b.queue[1:]
			b.mu.Unlock()
			return r
		}
		b.mu.Unlock()
		select {
		case <-b.posted:
		case <-ctx.Done():
		}
	}
	return nil
}

func (s *session) apply(e *events.Event) error {
	switch data := e.Data.(type) {
	case *events.TrialRequested:
		r := &request{TrialRequested: data, ref: e.Ref(), session: s}
		r.open, r.settle = context.WithCancel(context.Background())
		s.unsettled[r.Attempt], s.fresh = r, append(s.fresh, r)
	case *events.EvidenceAdmitted:
		if data.Writer == events.Launcher {
			s.settle(data.Attempt)
		}
	case *events.AttemptRevoked:
		s.settle(data.Attempt)
	case *events.SessionEnded:
		for attempt := range s.unsettled {
			s.settle(attempt)
		}
	}
	return nil
}

func (s *session) settle(attempt string) {
	if r := s.unsettled[attempt]; r != nil {
		r.settle()
		delete(s.unsettled, attempt)
	}
}

package report

import (
	"context"
	"slices"
	"sync"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/session/sessions"
	"gainsay/services/report/internal/dossier"
)

// maxOpen is how many sessions keep their dossier in memory.
const maxOpen = 8

// sessionCache keeps the dossiers of the most recently viewed sessions.
type sessionCache struct {
	log *eventlog.Log

	mu sync.Mutex
	// open has the most recently used last.
	open []*liveDossier
}

// liveDossier is one session's dossier and the reader that keeps it current.
type liveDossier struct {
	session string

	mu      sync.Mutex
	reader  *eventlog.Reader
	dossier dossier.Dossier
}

// with brings the session's dossier up to date and calls fn on it. fn must not keep the dossier.
func (s *sessionCache) with(ctx context.Context, session string, fn func(*dossier.Dossier) error) error {
	if !events.ValidName(session) {
		return notFound("session")
	}
	f := s.take(session)
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.reader.Read(ctx, f.dossier.Apply); err != nil {
		return err
	}
	if !f.dossier.State.Started.Known() {
		return notFound("session")
	}
	sessions.Observe(ctx, s.log, &f.dossier.View)
	return fn(&f.dossier)
}

func (s *sessionCache) take(session string) *liveDossier {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := &liveDossier{session: session, reader: s.log.Reader(eventlog.Filter{Session: session})}
	if at := slices.IndexFunc(s.open, func(f *liveDossier) bool { return f.session == session }); at >= 0 {
		f = s.open[at]
		s.open = slices.Delete(s.open, at, at+1)
	} else if len(s.open) == maxOpen {
		s.open = slices.Delete(s.open, 0, 1)
	}
	s.open = append(s.open, f)
	return f
}

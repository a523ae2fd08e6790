package report

import (
	"context"
	"slices"
	"sync"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
	"gainsay/projections/leaderboard"
	"gainsay/services/report/internal/dossier"
	"gainsay/services/report/internal/page"
)

// maxOpen is how many sessions keep their dossier in memory.
const maxOpen = 8

// sessionCache keeps the dossiers of the most recently viewed sessions, and a list row for every session.
type sessionCache struct {
	log *eventlog.Log

	mu sync.Mutex
	// open has the most recently used last.
	open []*liveDossier
	rows map[string]row
}

// liveDossier is one session's dossier and the reader that keeps it current.
type liveDossier struct {
	session string

	mu      sync.Mutex
	reader  *eventlog.Reader
	dossier dossier.Dossier
}

// row is a session's listing. It stays current until the heads of its control and decision chains change.
type row struct {
	heads   [2]events.Ref
	listing page.Listing
	// entry is nil for a session that measures no speed.
	entry *leaderboard.Entry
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

// list returns the sessions, oldest first. It reads again only those that have changed.
func (s *sessionCache) list(ctx context.Context) ([]row, error) {
	headers, err := sessions.List(ctx, s.log)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	known := s.rows
	s.mu.Unlock()

	var all []row
	rows := map[string]row{}
	for _, h := range headers {
		now, err := s.refresh(ctx, h.ID, known[h.ID])
		if errors.Is(err, eventlog.ErrDamaged) {
			// A damaged or forged session gets a row that says so, and the others are still listed.
			now = row{listing: page.Listing{Listing: summary.Listing{Session: h.ID, Name: h.Name}, Damage: err.Error()}}
		} else if err != nil {
			return nil, err
		}
		rows[h.ID], all = now, append(all, now)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows = rows
	return all, nil
}

func (s *sessionCache) refresh(ctx context.Context, session string, old row) (row, error) {
	var now row
	for i, chain := range []events.Chain{events.Control(session), events.Decisions(session)} {
		if head, err := s.log.Head(ctx, chain); err != nil {
			return now, err
		} else if head != nil {
			now.heads[i] = head.Ref()
		}
	}
	if old.listing.Session != "" && old.listing.Damage == "" && now.heads == old.heads {
		return old, nil
	}
	err := s.with(ctx, session, func(d *dossier.Dossier) error {
		doc := d.Session()
		now.listing = page.Listing{Listing: doc.Listing(), Unconfirmed: !doc.Validation.Confirmed}
		if entry, ok := leaderboard.Of(&d.State); ok {
			now.entry = &entry
		}
		return nil
	})
	return now, err
}

package web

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

// maxOpen is how many sessions stay folded in memory.
const maxOpen = 8

// shelf keeps the sessions that were last looked at, and a row for every session.
type shelf struct {
	log *eventlog.Log

	mu sync.Mutex
	// open has the most recently used last.
	open []*folder
	rows map[string]row
}

// folder is one session's dossier and the reader that keeps it current.
type folder struct {
	session string

	mu      sync.Mutex
	reader  *eventlog.Reader
	dossier dossier.Dossier
}

// row is a session's listing as of the heads of its control and decision chains.
type row struct {
	heads   [2]events.Ref
	listing page.Listing
	// entry is nil for a session that has no place on a leaderboard.
	entry *leaderboard.Entry
}

// with calls fn on the session's dossier, which is current and which fn must not keep.
func (s *shelf) with(ctx context.Context, session string, fn func(*dossier.Dossier) error) error {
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

func (s *shelf) take(session string) *folder {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := &folder{session: session, reader: s.log.Reader(eventlog.Filter{Session: session})}
	if at := slices.IndexFunc(s.open, func(f *folder) bool { return f.session == session }); at >= 0 {
		f = s.open[at]
		s.open = slices.Delete(s.open, at, at+1)
	} else if len(s.open) == maxOpen {
		s.open = slices.Delete(s.open, 0, 1)
	}
	s.open = append(s.open, f)
	return f
}

// list returns the sessions, oldest first. It folds only those that have changed.
func (s *shelf) list(ctx context.Context) ([]row, error) {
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
			// One damaged or forged session hides no other.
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

func (s *shelf) refresh(ctx context.Context, session string, old row) (row, error) {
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

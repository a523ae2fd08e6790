package report

import (
	"context"
	"sync"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/base/ptr"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
	"gainsay/projections/leaderboard"
	"gainsay/services/report/internal/page"
)

// sessionList keeps a row for every session.
type sessionList struct {
	log         *eventlog.Log
	commandLine func(args ...string) string

	mu   sync.Mutex
	rows map[string]row
}

// row is a session's listing, and its entry in the leaderboard.
type row struct {
	listing page.Listing
	// entry is nil for a session that measures no speed.
	entry *leaderboard.Entry
	// The row of a finished session stays current until the heads of its control and decision chains change.
	heads [2]events.Ref
	// Until then, reader brings view up to date.
	reader *eventlog.Reader
	view   *summary.View
}

// read returns the sessions, oldest first. It reads only the events that can have changed a row.
func (s *sessionList) read(ctx context.Context) ([]row, error) {
	headers, err := sessions.List(ctx, s.log)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []row
	rows := map[string]row{}
	for _, h := range headers {
		now, err := s.refresh(ctx, h.ID, s.rows[h.ID])
		if errors.Is(err, eventlog.ErrDamaged) {
			// A damaged or forged session gets a row that says so, and the others are still listed.
			now = row{listing: page.Listing{Listing: summary.Listing{Session: h.ID, Name: h.Name}, Damage: err.Error()}}
		} else if err != nil {
			return nil, err
		} else {
			rows[h.ID] = now
		}
		all = append(all, now)
	}
	s.rows = rows
	return all, nil
}

func (s *sessionList) refresh(ctx context.Context, session string, old row) (row, error) {
	now := row{reader: old.reader, view: old.view}
	for i, chain := range []events.Chain{events.Control(session), events.Decisions(session)} {
		if head, err := s.log.Head(ctx, chain); err != nil {
			return now, err
		} else if head != nil {
			now.heads[i] = head.Ref()
		}
	}
	if now.view == nil {
		if old.listing.Session != "" && now.heads == old.heads {
			return old, nil
		}
		now.reader, now.view = s.log.Reader(eventlog.Filter{Session: session}), &summary.View{CommandLine: s.commandLine}
	}
	if err := now.reader.Read(ctx, now.view.Apply); err != nil {
		return now, err
	}
	sessions.Observe(ctx, s.log, now.view)
	now.listing.Listing = now.view.Session().Listing()
	if entry, ok := leaderboard.Of(&now.view.State); ok {
		if now.entry = &entry; ptr.Value(entry.Reason) == leaderboard.Running {
			entry.Reason = new(leaderboard.Reason(now.listing.Status))
		}
	}
	if !now.listing.Unfinished() {
		now.reader, now.view = nil, nil
	}
	return now, nil
}

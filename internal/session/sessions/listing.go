package sessions

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/base/buildinfo"
	"gainsay/internal/session/summary"
)

// Catalog lists sessions without reading those that have ended. Only an operator's event
// can change such a session's row, so the row is kept in a local file, with the number of
// those events. The files are a cache: a row that is missing, out of date or unreadable
// is folded from the log again.
type Catalog struct {
	// StateDir is the store's.
	StateDir string
}

type keptRow struct {
	// Build is the one that folded it.
	Build string
	// Requests counts the operator's events, and Since is the time of the first.
	Requests int
	Since    time.Time
	Row      summary.Listing
}

// Rows returns a row for each session, oldest first. A forged session must hide no other, so it only goes to warn.
func (c Catalog) Rows(ctx context.Context, log *eventlog.Log, warn func(error)) ([]summary.Listing, error) {
	counts, err := log.Count(ctx, eventlog.Filter{Writer: events.Operator})
	if err != nil {
		return nil, err
	}
	var all []keptRow
	for id, requests := range counts {
		kept, current := c.lookUp(id, requests)
		if !current {
			if kept, err = c.fold(ctx, log, id); errors.Is(err, eventlog.ErrForged) {
				warn(err)
			} else if err != nil {
				return nil, err
			}
		}
		if kept.Row.Session != "" {
			all = append(all, kept)
		}
	}
	slices.SortFunc(all, func(a, b keptRow) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Row.Session, b.Row.Session))
	})
	rows := make([]summary.Listing, len(all))
	for i, kept := range all {
		rows[i] = kept.Row
	}
	return rows, nil
}

// lookUp returns a session's kept row, and whether it still holds.
func (c Catalog) lookUp(id string, requests int) (kept keptRow, current bool) {
	text, err := os.ReadFile(c.path(id))
	if err != nil || json.Unmarshal(text, &kept) != nil {
		return keptRow{}, false
	}
	return kept, kept.Requests == requests && kept.Build == build()
}

// fold gives no row where an operator's events start no session.
func (c Catalog) fold(ctx context.Context, log *eventlog.Log, id string) (kept keptRow, err error) {
	opened := false
	err = log.Reader(eventlog.Filter{Session: id, Writer: events.Operator}).Read(ctx, func(e *events.Event) error {
		kept.Requests, kept.Since = kept.Requests+1, cmp.Or(kept.Since, e.Time)
		switch e.Data.(type) {
		case *events.SessionStarted, *events.SessionImported, *events.BundleImported:
			opened = true
		}
		return nil
	})
	if err != nil || !opened {
		return kept, err
	}
	view, err := Read(ctx, log, id)
	if err != nil {
		return kept, err
	}
	return c.keep(kept, view), nil
}

// Remember keeps the row of a session that has just been run to its end.
func (c Catalog) Remember(view *summary.View) {
	// If the operator has done more than start it, this is out of date, which costs one fold.
	c.keep(keptRow{Requests: 1, Since: view.State.Started.Time}, view)
}

func (c Catalog) keep(kept keptRow, view *summary.View) keptRow {
	kept.Build, kept.Row = build(), view.Session().Listing()
	path := c.path(view.State.Session)
	if text, err := json.Marshal(kept); err == nil && view.State.Ended.Known() && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, text, 0o600) // a part of a file is no JSON, and so no row
	}
	return kept
}

func (c Catalog) path(id string) string {
	return filepath.Join(c.StateDir, "listings", filepath.Base(id)+".json")
}

func build() string {
	version, commit := buildinfo.Read()
	if commit == nil {
		return version
	}
	return version + " " + *commit
}

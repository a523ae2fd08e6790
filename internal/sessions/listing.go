package sessions

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"gainsay/events/eventlog"
	"gainsay/internal/buildinfo"
	"gainsay/internal/summary"
)

// Catalog lists sessions without reading those that have ended. Only an operator's event
// can change such a session's row, so the row is kept in a local file, under the hash of
// the latest of those. The files are a cache: a row that is missing, out of date or
// unreadable is folded from the log again.
type Catalog struct {
	// StateDir is the store's.
	StateDir string
}

type keptRow struct {
	// Build is the one that folded it.
	Build string
	// Through is the hash of the operator's latest event.
	Through string
	Row     summary.Listing
}

// Row returns a session's row in the list.
func (c Catalog) Row(ctx context.Context, log *eventlog.Log, h Header) (summary.Listing, error) {
	var kept keptRow
	if text, err := os.ReadFile(c.path(h.ID)); err == nil && json.Unmarshal(text, &kept) == nil && kept.Through == h.latest && kept.Build == build() {
		return kept.Row, nil
	}
	view, err := Read(ctx, log, h.ID)
	if err != nil {
		return summary.Listing{}, err
	}
	c.keep(view, h.latest)
	return view.Session().Listing(), nil
}

// Remember keeps the row of a session that has just been run to its end.
func (c Catalog) Remember(view *summary.View) {
	// After any later event of the operator's this is out of date, which costs one fold.
	c.keep(view, view.State.Started.Ref.Hash)
}

func (c Catalog) keep(view *summary.View, through string) {
	if !view.State.Ended.Known() {
		return
	}
	path := c.path(view.State.Session)
	if text, err := json.Marshal(keptRow{build(), through, view.Session().Listing()}); err == nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, text, 0o600) // a part of a file is no JSON, and so no row
	}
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

package report

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"slices"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/fleet"
	"gainsay/projections/leaderboard"
	"gainsay/services/report/internal/dossier"
	"gainsay/services/report/internal/page"
)

func (s *server) sessions(w http.ResponseWriter, r *http.Request) error {
	rows, err := s.list.read(r.Context())
	if err != nil {
		return err
	}
	var all []page.Listing
	for _, row := range slices.Backward(rows) {
		all = append(all, row.listing)
	}
	return send(w, r, func(w io.Writer) error { return page.Sessions(w, all) })
}

func (s *server) leaderboard(w http.ResponseWriter, r *http.Request) error {
	rows, err := s.list.read(r.Context())
	if err != nil {
		return err
	}
	var entries []leaderboard.Entry
	for _, row := range rows {
		if row.entry != nil {
			entries = append(entries, *row.entry)
		}
	}
	return send(w, r, func(w io.Writer) error { return page.Leaderboard(w, leaderboard.Rank(entries)) })
}

func (s *server) fleet(w http.ResponseWriter, r *http.Request) error {
	status, err := fleet.Read(r.Context(), s.log)
	if err != nil {
		return err
	}
	return send(w, r, func(w io.Writer) error { return page.Fleet(w, status) })
}

func (s *server) session(w http.ResponseWriter, r *http.Request) error {
	ctx, id := r.Context(), r.PathValue("session")
	at, err := queryInt(r, "at", 1)
	if err != nil {
		return err
	}
	return send(w, r, func(body io.Writer) error {
		return s.cache.with(ctx, id, func(d *dossier.Dossier) error {
			// That a session is interrupted or waiting leaves no event.
			version := sha256.Sum256(fmt.Append(nil, d.Last.Hash, d.Presence))
			serving := &page.Serving{Version: fmt.Sprintf(`"%x"`, version), Total: d.Events, Query: r.URL.Query()}
			w.Header().Set("ETag", serving.Version)
			if serving.Version == r.Header.Get("If-None-Match") {
				return errUnchanged
			}
			if r.URL.Query().Has("at") && at < d.Events {
				d = &dossier.Dossier{}
				err := s.scan(ctx, eventlog.Filter{Session: id}, func(e *events.Event) error {
					if err := d.Apply(e); err != nil || d.Events < at {
						return err
					}
					return eventlog.ErrStop
				})
				if err != nil {
					return err
				}
			}
			d.CommandLine = s.list.commandLine
			defer func() { d.CommandLine = nil }() // A saved file names no folder of this machine.
			return draw(ctx, s.log, body, d, serving)
		})
	})
}

// file serves the bytes that `gainsay report` would write, and records nothing.
func (s *server) file(w http.ResponseWriter, r *http.Request) error {
	return send(w, r, func(w io.Writer) error {
		return s.cache.with(r.Context(), r.PathValue("session"), func(d *dossier.Dossier) error {
			if !r.URL.Query().Has("redact") {
				return draw(r.Context(), s.log, w, d, nil)
			}
			file, err := Redacted(r.Context(), s.log, d.State.Session)
			if err == nil {
				_, err = w.Write(file.HTML)
			}
			return err
		})
	})
}

// scan hands fn the events that filter selects, even in a session that came in a bundle.
func (s *server) scan(ctx context.Context, filter eventlog.Filter, fn func(*events.Event) error) error {
	chain := filter.Chain
	if bundle, err := s.log.BundleHead(ctx, filter.Session); err != nil {
		return err
	} else if bundle != nil {
		filter = eventlog.Filter{Session: filter.Session} // a bundle can only be read whole
	}
	return s.log.Reader(filter).Read(ctx, func(e *events.Event) error {
		if chain != "" && e.Chain.Name != chain {
			return nil
		}
		return fn(e)
	})
}

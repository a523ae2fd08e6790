package web

import (
	"context"
	"io"
	"net/http"
	"slices"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/fleet"
	"gainsay/projections/leaderboard"
	"gainsay/services/report/internal/dossier"
	"gainsay/services/report/internal/page"
)

func (s *server) sessions(w http.ResponseWriter, r *http.Request) error {
	rows, err := s.cache.list(r.Context())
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
	rows, err := s.cache.list(r.Context())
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
			serving := &page.Serving{Version: `"` + d.Last.Hash + `"`, Total: d.Events, Query: r.URL.Query()}
			w.Header().Set("ETag", serving.Version)
			if serving.Version == r.Header.Get("If-None-Match") {
				return errUnchanged
			}
			if r.URL.Query().Has("at") && at < d.Events {
				d = &dossier.Dossier{}
				err := s.scan(ctx, eventlog.Filter{Session: id}, func(e *events.Event) (bool, error) {
					err := d.Apply(e)
					return d.Events == at, err
				})
				if err != nil {
					return err
				}
			}
			return s.draw(ctx, body, d, serving)
		})
	})
}

// file serves the bytes that `gainsay report` would write, and records nothing.
func (s *server) file(w http.ResponseWriter, r *http.Request) error {
	return send(w, r, func(w io.Writer) error {
		return s.cache.with(r.Context(), r.PathValue("session"), func(d *dossier.Dossier) error { return s.draw(r.Context(), w, d, nil) })
	})
}

func (s *server) draw(ctx context.Context, w io.Writer, d *dossier.Dossier, serving *page.Serving) error {
	quoted, err := d.Quote(ctx, s.log)
	if err != nil {
		return err
	}
	return page.Session(w, d, quoted, serving)
}

// scan hands events to fn until it reports that it is done.
func (s *server) scan(ctx context.Context, filter eventlog.Filter, fn func(*events.Event) (done bool, err error)) error {
	chain := filter.Chain
	if bundle, err := s.log.BundleHead(ctx, filter.Session); err != nil {
		return err
	} else if bundle != nil {
		filter = eventlog.Filter{Session: filter.Session} // a bundle can only be read whole
	}
	errDone := errors.New("done")
	err := s.log.Reader(filter).Read(ctx, func(e *events.Event) error {
		if chain != "" && e.Chain.Name != chain {
			return nil
		}
		done, err := fn(e)
		if done && err == nil {
			return errDone
		}
		return err
	})
	if errors.Is(err, errDone) {
		return nil
	}
	return err
}

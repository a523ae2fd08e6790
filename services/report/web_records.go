package report

import (
	"io"
	"net/http"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/services/report/internal/dossier"
	"gainsay/services/report/internal/page"
)

// requestsPerPage is how many requests one page lists.
const requestsPerPage = 200

// event serves an event's stored bytes.
func (s *server) event(w http.ResponseWriter, r *http.Request) error {
	filter := eventlog.Filter{Session: r.PathValue("session"), Chain: r.PathValue("chain")}
	if !events.ValidName(filter.Session) || !events.ValidName(filter.Chain) {
		return notFound("event")
	}
	var raw []byte
	err := s.scan(r.Context(), filter, func(e *events.Event) error {
		if e.ID != r.PathValue("id") {
			return nil
		}
		raw = e.Raw
		return eventlog.ErrStop
	})
	switch {
	case err != nil:
		return err
	case raw == nil:
		return notFound("event")
	}
	writeBody(w, "application/json", raw)
	return nil
}

// output serves the whole of a launch's stdout or stderr: to a browser as a page, and otherwise or with ?raw as the
// stored bytes. It refuses the hash of any other blob.
func (s *server) output(w http.ResponseWriter, r *http.Request) error {
	var stream dossier.Output
	var launch dossier.LoadKey
	err := s.cache.with(r.Context(), r.PathValue("session"), func(d *dossier.Dossier) error {
		if d.Redacted {
			return notFound("log")
		}
		for _, a := range d.State.Attempts {
			for i, t := range a.Trials {
				for _, out := range dossier.Outputs(t.Ended.Data, t.Measured) {
					if out.Blob.SHA256 == r.PathValue("hash") {
						stream, launch = out, dossier.LoadKey{Attempt: a.Request.Data.Attempt, Trial: i}
						return nil
					}
				}
			}
		}
		return notFound("log")
	})
	if err != nil {
		return err
	}
	text, err := s.log.GetBlob(r.Context(), stream.Blob)
	switch {
	case err != nil:
		return err
	case r.URL.Query().Has("raw") || !strings.Contains(r.Header.Get("Accept"), "text/html"):
		writeBody(w, "text/plain; charset=utf-8", text)
		return nil
	}
	return send(w, r, func(w io.Writer) error {
		return page.Log(w, r.PathValue("session"), launch, stream.Name, dossier.Clean(string(text)))
	})
}

func (s *server) requests(w http.ResponseWriter, r *http.Request) error {
	from, err := queryInt(r, "from", 0)
	if err != nil {
		return err
	}
	trial, trialErr := strconv.Atoi(r.PathValue("trial"))
	load, loadErr := strconv.Atoi(r.PathValue("load"))
	list := page.RequestList{Session: r.PathValue("session"), Load: dossier.LoadKey{Attempt: r.PathValue("attempt"), Trial: trial, Load: load}, From: from}
	err = s.cache.with(r.Context(), list.Session, func(d *dossier.Dossier) error {
		kept := d.Load(list.Load)
		list.Total, list.End = kept.Requests, kept.End
		if trialErr != nil || loadErr != nil || from >= list.Total {
			return notFound("list of requests")
		}
		return nil
	})
	if err != nil {
		return err
	}
	seen, until := 0, min(from+requestsPerPage, list.Total)
	filter := eventlog.Filter{Session: list.Session, Writer: events.Launcher, Chain: list.Load.Attempt}
	err = s.scan(r.Context(), filter, func(e *events.Event) error {
		if batch, ok := e.Data.(*events.RequestsRecorded); ok && batch.Trial == trial && batch.Load == load {
			for i := range batch.Requests {
				seen++
				if seen > from && seen <= until {
					list.Requests = append(list.Requests, dossier.Reduce(&batch.Requests[i], e.ID))
				}
			}
		}
		if seen >= until {
			return eventlog.ErrStop
		}
		return nil
	})
	if err != nil {
		return err
	}
	return send(w, r, func(w io.Writer) error { return page.Requests(w, list) })
}

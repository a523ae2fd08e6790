package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/cockroachdb/errors"

	"gainsay/events/eventlog"
	"gainsay/internal/base/badinput"
	"gainsay/services/report/internal/page"
)

type server struct {
	log    *eventlog.Log
	logger *slog.Logger
	cache  sessionCache
	list   sessionList
}

// Web returns the web view of a log, which it only reads. It requires a token unless the address is loopback.
//
// A page follows a running session by asking again with the version that it
// has. Each such request reads just the events that have arrived since.
func Web(log *eventlog.Log, cfg WebConfig) (http.Handler, error) {
	s := &server{log: log, logger: cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)), cache: sessionCache{log: log}, list: sessionList{log: log, commandLine: cfg.CommandLine}}
	mux := http.NewServeMux()
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request) error{
		"/":                               func(http.ResponseWriter, *http.Request) error { return notFound("page") },
		"/leaderboard":                    s.leaderboard,
		"/fleet":                          s.fleet,
		"/{$}":                            s.sessions,
		"/sessions/{session}":             s.session,
		"/sessions/{session}/report.html": s.file,
		"/sessions/{session}/logs/{hash}": s.output,
		"/sessions/{session}/events/{chain}/{id}":               s.event,
		"/sessions/{session}/requests/{attempt}/{trial}/{load}": s.requests,
	} {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := serve(w, r); err != nil && r.Context().Err() == nil {
				s.explain(w, r, err)
			}
		})
	}
	return cfg.guard(mux)
}

// EmptyWeb returns the web view of a store that does not exist yet. Whatever the path, its page is the empty list of
// sessions. That page keeps asking, so it fills by itself once [Web] answers in this handler's place.
func EmptyWeb(cfg WebConfig) (http.Handler, error) {
	return cfg.guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = send(w, r, func(w io.Writer) error { return page.Sessions(w, nil) }) // an empty list cannot fail to draw
	}))
}

var errNotFound = errors.New("not found")

func notFound(what string) error {
	return errors.Mark(errors.Newf("There is no such %s.", what), errNotFound)
}

func (s *server) explain(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusInternalServerError
	switch {
	case errors.Is(err, errNotFound):
		status = http.StatusNotFound
	case badinput.Is(err):
		status = http.StatusBadRequest
	default:
		s.logger.Error("serving a page", "path", r.URL.Path, "error", err.Error())
	}
	w.Header().Set("Content-Type", htmlType)
	w.WriteHeader(status)
	_ = page.Problem(w, http.StatusText(status), err.Error(), errors.GetAllHints(err)) // the client has gone
}

const htmlType = "text/html; charset=utf-8"

// errUnchanged stops the drawing of a page when the client already has that version.
var errUnchanged = errors.New("unchanged")

// send draws the whole page before it writes any, so that a slow client holds no lock and a failure never sends half a
// page. The page's ETag is its hash, unless render has set one.
func send(w http.ResponseWriter, r *http.Request, render func(io.Writer) error) error {
	var body bytes.Buffer
	if err := render(&body); err != nil && !errors.Is(err, errUnchanged) {
		return err
	}
	if w.Header().Get("ETag") == "" {
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(body.Bytes())))
	}
	if w.Header().Get("ETag") == r.Header.Get("If-None-Match") {
		w.WriteHeader(http.StatusNotModified)
	} else {
		writeBody(w, htmlType, body.Bytes())
	}
	return nil
}

func writeBody(w http.ResponseWriter, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	_, _ = w.Write(body) // an error means that the client has gone
}

// queryInt reads a whole number from the query, which must be least or more. It returns least when the number is
// absent.
func queryInt(r *http.Request, name string, least int) (int, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return least, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least {
		return 0, badinput.Errorf(fmt.Sprintf("give a whole number from %d", least), "%s cannot be %q", name, text)
	}
	return n, nil
}

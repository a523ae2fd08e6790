// Package report is the service that writes documents about sessions, and the web view that serves the same pages.
//
// The document of a session that has ended is a pure function of its events, so it holds no fact
// that the log lacks. Each one is stored as a blob, and its hash is recorded.
package report

import (
	"bytes"
	"context"
	"io"
	"log/slog"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/checkpoint"
	"gainsay/events/delivery"
	"gainsay/events/eventlog"
	"gainsay/internal/audit"
	"gainsay/internal/audit/redact"
	"gainsay/internal/session/sessions"
	"gainsay/services/report/internal/dossier"
	"gainsay/services/report/internal/page"
)

// Config says which sessions a report service serves.
type Config struct {
	// Session limits the service to one session. When empty it serves all.
	Session string
	// Signer, unless it is nil, signs a checkpoint of each session that ends.
	Signer checkpoint.Signer
	Logger *slog.Logger
}

// Run writes the report of each session that ends, until ctx does.
func Run(ctx context.Context, log *eventlog.Log, cfg Config) error {
	return delivery.Run(ctx, log, delivery.Service{
		Name: "report", Session: cfg.Session, Logger: cfg.Logger,
		WakeOn: []events.Payload{(*events.SessionEnded)(nil)},
		Forget: func(string) {}, // the service keeps no state for a session
		Reconcile: func(ctx context.Context, session string) error {
			due, err := reportDue(ctx, log, session)
			if err != nil || !due {
				return err
			}
			if err := sign(ctx, log, session, cfg.Signer); err != nil {
				return err
			}
			_, err = Write(ctx, log, session)
			return err
		},
	})
}

// reportDue reports whether a session has ended, and no document covers its end.
func reportDue(ctx context.Context, log *eventlog.Log, session string) (bool, error) {
	decision, err := log.Head(ctx, events.Decisions(session))
	if err != nil || decision == nil {
		return false, err
	}
	if _, ended := decision.Data.(*events.SessionEnded); !ended {
		return false, nil
	}
	document, err := log.Head(ctx, events.Documents(session))
	return err == nil && !Covers(document, decision), err
}

// Covers reports whether a document, which may be nil, was written after a decision.
func Covers(document, decision *events.Event) bool {
	return document != nil && len(document.Causes) > 0 && document.Causes[0] == decision.Ref()
}

// File is a session's report as one HTML file.
type File struct {
	HTML []byte
	// Private says that it can quote the user's own requests, and replies to them.
	Private bool
}

func fileOf(ctx context.Context, log *eventlog.Log, d *dossier.Dossier) (File, error) {
	var html bytes.Buffer
	err := draw(ctx, log, &html, d, nil)
	return File{html.Bytes(), d.Private()}, err
}

// Redacted returns a session's report without the text of requests and replies. It records nothing.
func Redacted(ctx context.Context, log *eventlog.Log, session string) (File, error) {
	d, err := readRedacted(ctx, log, session)
	if err != nil {
		return File{}, err
	}
	return fileOf(ctx, log, d)
}

func readRedacted(ctx context.Context, log *eventlog.Log, session string) (*dossier.Dossier, error) {
	return read(ctx, log, redact.Source{Source: audit.Stored{Log: log, Session: session}}, session)
}

// read returns the dossier of a session as it is now, which may be interrupted or waiting.
func read(ctx context.Context, log *eventlog.Log, source audit.Source, session string) (*dossier.Dossier, error) {
	d, err := dossier.Read(ctx, source, session)
	if err == nil {
		sessions.Observe(ctx, log, &d.View)
	}
	return d, err
}

// Markdown returns a session's result for a pull request or a job summary. It is drawn from events that have lost the
// text of requests, replies and errors, so it cannot quote any.
func Markdown(ctx context.Context, log *eventlog.Log, session string) ([]byte, error) {
	d, err := readRedacted(ctx, log, session)
	if err != nil {
		return nil, err
	}
	return page.Markdown(d), nil
}

// JUnit returns a session's result as JUnit XML. It can quote no more than [Markdown] can.
func JUnit(ctx context.Context, log *eventlog.Log, session string) ([]byte, error) {
	d, err := readRedacted(ctx, log, session)
	if err != nil {
		return nil, err
	}
	return page.JUnit(d)
}

// Write returns a session's report. It also records the report in the log, unless it is the same as
// the last one, the session came in a bundle, or the caller's credentials are not the report service's.
// If only the recording fails, it returns the file with the error.
func Write(ctx context.Context, log *eventlog.Log, session string) (File, error) {
	for {
		view, err := read(ctx, log, audit.Stored{Log: log, Session: session}, session)
		if err != nil {
			return File{}, err
		}
		file, err := fileOf(ctx, log, view)
		if err != nil {
			return File{}, err
		}
		if imported, err := log.BundleHead(ctx, session); err != nil || imported != nil || !log.MayWrite(events.Report) {
			return file, err
		}
		blob, err := log.PutBlob(ctx, bytes.NewReader(file.HTML))
		if err != nil {
			return file, errors.Wrap(err, "storing the report")
		}
		cause := view.State.Started.Ref
		if last := view.State.LastDecision; last != nil {
			cause = last.Ref()
		}
		if last := view.Document; last != nil && len(last.Causes) > 0 && last.Causes[0] == cause {
			if written, ok := last.Data.(*events.ReportWritten); ok && written.Document == blob {
				return file, nil
			}
		}
		_, err = log.Append(ctx, events.Documents(session), view.Document,
			events.Draft{Data: &events.ReportWritten{Format: "html", Document: blob}, Causes: []events.Ref{cause}})
		if !errors.Is(err, eventlog.ErrConflict) {
			return file, errors.Wrap(err, "recording the report")
		}
	}
}

// draw writes a session's page. With a nil serving it is a file that stands alone.
func draw(ctx context.Context, log *eventlog.Log, w io.Writer, d *dossier.Dossier, serving *page.Serving) error {
	quoted, err := d.Quote(ctx, log)
	if err != nil {
		return err
	}
	return errors.Wrap(page.Session(w, d, quoted, serving), "drawing the report")
}

// sign records a checkpoint of a session's events so far, unless the last of them is one.
func sign(ctx context.Context, log *eventlog.Log, session string, key checkpoint.Signer) error {
	if key == nil {
		return nil
	}
	var tree checkpoint.Tree
	var head *events.Event
	signed := false
	err := log.Reader(eventlog.Filter{Session: session}).Read(ctx, func(e *events.Event) error {
		tree.Add(e.Raw)
		_, signed = e.Data.(*events.CheckpointSigned)
		if e.Chain == events.Documents(session) {
			head = e
		}
		return nil
	})
	if err != nil || signed {
		return err
	}
	note, err := tree.Sign(session, key)
	if err == nil {
		_, err = log.Append(ctx, events.Documents(session), head, events.Draft{Data: &events.CheckpointSigned{Note: string(note)}})
	}
	return errors.Wrap(err, "recording a checkpoint")
}

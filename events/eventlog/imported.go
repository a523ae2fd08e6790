package eventlog

import (
	"bytes"
	"context"

	"gainsay/events"
)

// BundleHead returns the latest bundle.imported event of a session, or nil for one that ran on this log.
//
// An imported session's events are kept in blobs. A [Reader] of the whole session gets
// them instead of the bundle.imported event. Narrower readers, [Log.Head] and
// [Log.Sessions] see none of them, so no service tries to work on the session.
func (l *Log) BundleHead(ctx context.Context, session string) (*events.Event, error) {
	return l.Head(ctx, events.Imports(session))
}

// unpacking wraps fn so that a reader of one whole session gets the events inside an import.
func (r *Reader) unpacking(ctx context.Context, fn func(*events.Event) error) func(*events.Event) error {
	if r.filter.Session == "" || r.filter != (Filter{Session: r.filter.Session}) {
		return fn
	}
	return func(e *events.Event) error {
		imported, ok := e.Data.(*events.BundleImported)
		if !ok {
			return fn(e)
		}
		for _, part := range imported.Events {
			lines, err := r.log.GetBlob(ctx, part)
			if err == nil {
				err = r.unpack(lines, fn)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// unpack skips the events that it has already delivered, from an earlier
// import of the session or during a Read that failed.
func (r *Reader) unpack(lines []byte, fn func(*events.Event) error) error {
	for line := range bytes.Lines(lines) {
		// A copy, so that an event that is kept does not hold on to the whole part.
		e, err := events.Decode(bytes.Clone(bytes.TrimSuffix(line, []byte("\n"))))
		if err != nil || e.Chain.Session != r.filter.Session {
			return damaged("the import of session %s holds a line that is none of its events", r.filter.Session)
		}
		chain := "imported " + e.Chain.Subject()
		if e.Index < r.ends[chain].length {
			continue
		}
		if err := r.ends[chain].check(e); err != nil {
			return err
		}
		if err := fn(e); err != nil {
			return err
		}
		r.ends[chain] = chainEnd{length: e.Index + 1, hash: e.Hash}
	}
	return nil
}

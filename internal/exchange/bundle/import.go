package bundle

import (
	"bytes"
	"context"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/audit"
	"gainsay/internal/base/badinput"
	"gainsay/projections/sharedstate"
)

// partBytes is how much of an imported session a reader holds at a time.
const partBytes = 8 << 20

// Import stores a bundle that has passed [Bundle.Verify], and returns its session.
// Blobs go first and one event last, so the session appears whole or not at all.
// Importing again changes nothing, and a later bundle of an imported session extends it.
func (b *Bundle) Import(ctx context.Context, log *eventlog.Log, by string) (string, error) {
	var state sharedstate.State
	var hashes []string
	var redacted bool
	err := b.Events(ctx, func(e *events.Event) error {
		if hashes = append(hashes, e.Hash); len(hashes) == 1 {
			redacted = e.Redacted
			return state.Apply(e)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	id := state.Session
	// A conflict means that another import got there first, and the next round finds it.
	for {
		head, err := log.BundleHead(ctx, id)
		if err != nil {
			return "", err
		}
		if held, err := alreadyStored(ctx, audit.Stored{Log: log, Session: id}, hashes, head != nil, redacted); held || err != nil {
			return id, err
		}
		imported := &events.BundleImported{Name: state.Plan().Name, By: by}
		if err := b.store(ctx, log, imported); err != nil {
			return "", errors.Wrap(err, "storing the bundle")
		}
		if _, err = log.Append(ctx, events.Imports(id), head, events.Draft{Data: imported}); !errors.Is(err, eventlog.ErrConflict) {
			return id, err
		}
	}
}

// alreadyStored reports whether the log already has all of the events. It returns an error if the log has a different
// history of the session, or a shorter one that ran in this store.
func alreadyStored(ctx context.Context, stored audit.Stored, hashes []string, imported, redacted bool) (bool, error) {
	const hint = "Import it into another store with --store DIR, and compare the two with 'gainsay events'."
	n, storedRedacted := 0, false
	err := stored.Events(ctx, func(e *events.Event) error {
		storedRedacted = storedRedacted || e.Redacted
		if n++; n <= len(hashes) && e.Hash != hashes[n-1] {
			return badinput.Errorf(hint, "the store has another history of session %s: they differ at event %d", stored.Session, n)
		}
		return nil
	})
	if err == nil && n > 0 && n < len(hashes) && !imported {
		err = badinput.Errorf(hint, "session %s ran in this store, which has only %d of the bundle's %d events", stored.Session, n, len(hashes))
	}
	if err == nil && n > 0 && storedRedacted != redacted && (storedRedacted || n < len(hashes)) {
		err = badinput.Errorf(hint, "the store already has session %s, and only one of the two copies is redacted", stored.Session)
	}
	return err == nil && n >= len(hashes), err
}

func (b *Bundle) store(ctx context.Context, log *eventlog.Log, imported *events.BundleImported) error {
	note, err := b.Checkpoint()
	if err != nil {
		return err
	}
	imported.Checkpoint = string(note)
	var part bytes.Buffer
	flush := func() error {
		blob, err := log.PutBlob(ctx, &part)
		imported.Events = append(imported.Events, blob)
		return err
	}
	err = b.Events(ctx, func(e *events.Event) error {
		if err := audit.CopyBlobs(ctx, b, log, audit.Cited(e)); err != nil {
			return err
		}
		if part.Len() >= partBytes {
			if err := flush(); err != nil {
				return err
			}
		}
		part.Write(e.Raw)
		return part.WriteByte('\n')
	})
	if err != nil {
		return err
	}
	return flush()
}

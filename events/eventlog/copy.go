package eventlog

import (
	"context"

	"github.com/cockroachdb/errors"

	"gainsay/events"
)

// CopySession appends a session's events from another log, byte for byte and in their order, so that their hashes and
// checkpoints still hold. The caller copies the blobs that they cite. After an error, this log holds part of the session.
func (l *Log) CopySession(ctx context.Context, from *Log, session string) error {
	ends := map[events.Chain]*events.Event{}
	var batch []*events.Event
	size := 0
	flush := func() error {
		if len(batch) == 0 {
			return nil
		}
		last := batch[len(batch)-1]
		err := l.store(ctx, ends[last.Chain], batch)
		ends[last.Chain], batch, size = last, nil, 0
		return err
	}
	// Unlike Read, read leaves an imported session packed in its blobs.
	err := from.Reader(Filter{Session: session}).Skimming().read(ctx, func(e *events.Event) error {
		if len(batch) == maxBatch || size >= pageBytes || len(batch) > 0 && batch[0].Chain != e.Chain {
			if err := flush(); err != nil {
				return err
			}
		}
		batch, size = append(batch, e), size+len(e.Raw)
		return nil
	})
	if err == nil {
		err = flush()
	}
	return errors.Wrapf(err, "copying session %s", session)
}

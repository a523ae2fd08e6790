package report

import (
	"context"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/checkpoint"
	"gainsay/events/eventlog"
)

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

package sessions

import (
	"context"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/base/badinput"
)

// RefuseImported returns a bad-input error for a session that came in a bundle. Such a session is only a record, and
// never runs.
func RefuseImported(ctx context.Context, log *eventlog.Log, id string) error {
	imported, err := log.BundleHead(ctx, id)
	if err != nil || imported == nil {
		return err
	}
	return badinput.Errorf("'gainsay rerun "+id+"' measures its claim again, as a new session", "session %s was imported, so it is a record and never runs here", id)
}

// requestChain returns the chain that a request is appended to. A session from a bundle can only be withdrawn, and
// that goes on a separate chain, because an event on the control chain would wake the services.
func requestChain(ctx context.Context, log *eventlog.Log, id string, data events.Payload) (events.Chain, error) {
	if _, withdraws := data.(*events.SessionWithdrawn); !withdraws {
		return events.Control(id), RefuseImported(ctx, log, id)
	}
	imported, err := log.BundleHead(ctx, id)
	if imported == nil {
		return events.Control(id), err
	}
	return events.Chain{Session: id, Writer: events.Operator, Name: "after-" + imported.ID}, nil
}

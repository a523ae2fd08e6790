// Package audit reads a session the same way from a store or from a bundle.
// Below it, package verify checks a session, replay reopens one, and rerun measures its claim again.
package audit

import (
	"bytes"
	"context"
	"reflect"

	"gainsay/events"
	"gainsay/events/eventlog"
)

// Source is one session's record.
type Source interface {
	// Events hands fn each event from the first, in log order, and stops at its first error.
	Events(ctx context.Context, fn func(*events.Event) error) error
	// Blob returns bytes that have been checked against their name.
	Blob(ctx context.Context, blob events.Blob) ([]byte, error)
}

// CopyBlobs stores some of a source's blobs in a log.
func CopyBlobs(ctx context.Context, from Source, to *eventlog.Log, blobs []events.Blob) error {
	for _, blob := range blobs {
		data, err := from.Blob(ctx, blob)
		if err == nil {
			_, err = to.PutBlob(ctx, bytes.NewReader(data))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Stored is a session in a log.
type Stored struct {
	Log     *eventlog.Log
	Session string
}

// Events implements [Source].
func (s Stored) Events(ctx context.Context, fn func(*events.Event) error) error {
	return s.Log.Reader(eventlog.Filter{Session: s.Session}).Read(ctx, fn)
}

// Blob implements [Source].
func (s Stored) Blob(ctx context.Context, blob events.Blob) ([]byte, error) {
	return s.Log.GetBlob(ctx, blob)
}

// Checkpoint returns the note that came with an imported session, and nil for any other.
func (s Stored) Checkpoint(ctx context.Context) ([]byte, error) {
	head, err := s.Log.BundleHead(ctx, s.Session)
	if err != nil || head == nil {
		return nil, err
	}
	if imported, ok := head.Data.(*events.BundleImported); ok {
		return []byte(imported.Checkpoint), nil
	}
	return nil, nil
}

// Cited returns the blobs that must be stored with an event. A redacted one has none.
func Cited(e *events.Event) []events.Blob {
	if e.Redacted {
		return nil
	}
	return Blobs(e.Data)
}

// Blobs returns the blobs that a payload cites. It finds them by type, so that
// a new field cannot be left out of bundles.
func Blobs(p events.Payload) []events.Blob {
	switch p.(type) {
	case *events.RequestsRecorded, *events.ItemAnswered, *events.AnswersGraded, *events.ReplyRecorded, *events.RepliesCompared:
		return nil // the bulk of a log
	}
	return blobsIn(nil, reflect.ValueOf(p))
}

func blobsIn(found []events.Blob, v reflect.Value) []events.Blob {
	switch v.Kind() {
	case reflect.Pointer:
		return blobsIn(found, v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			found = blobsIn(found, v.Index(i))
		}
	case reflect.Struct:
		if blob, ok := v.Interface().(events.Blob); ok {
			return append(found, blob)
		}
		for field, value := range v.Fields() {
			if field.IsExported() {
				found = blobsIn(found, value)
			}
		}
	}
	return found
}

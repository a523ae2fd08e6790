package bundle

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"maps"
	"slices"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/audit"
	"gainsay/internal/audit/verify"
	"gainsay/internal/base/limit"
)

func (b *Bundle) entry(name string) *io.SectionReader {
	at := b.entries[name]
	return io.NewSectionReader(b.file, at.offset, at.size)
}

// Checkpoint returns the signed note.
func (b *Bundle) Checkpoint() ([]byte, error) {
	note, err := io.ReadAll(b.entry(checkpointName))
	return note, errors.Wrap(err, "reading the checkpoint")
}

// Events implements [audit.Source]. It checks only that each line is an event.
func (b *Bundle) Events(ctx context.Context, fn func(*events.Event) error) error {
	lines := bufio.NewReaderSize(b.entry(eventsName), int(min(b.entries[eventsName].size+1, limit.BundleEventBytes)))
	for number := 1; ctx.Err() == nil; number++ {
		line, err := lines.ReadSlice('\n')
		switch {
		case errors.Is(err, io.EOF) && len(line) == 0:
			return nil
		case errors.Is(err, io.EOF):
			return refusef("line %d of %s is cut off", number, eventsName)
		case errors.Is(err, bufio.ErrBufferFull):
			return refusef("line %d of %s is too large: an event has at most %d bytes", number, eventsName, limit.BundleEventBytes)
		case err != nil:
			return errors.Wrapf(err, "reading %s", eventsName)
		}
		e, err := events.Decode(bytes.Clone(line[:len(line)-1]))
		if err != nil {
			return refusef("line %d of %s is not an event: %.300s", number, eventsName, err.Error())
		}
		if err := fn(e); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Blob implements [audit.Source].
func (b *Bundle) Blob(_ context.Context, blob events.Blob) ([]byte, error) {
	name := blobFolder + "/" + blob.SHA256
	at, found := b.entries[name]
	if !found {
		return nil, refusef("blob %.64s is missing", blob.SHA256)
	}
	if at.size != blob.Bytes {
		return nil, refusef("blob %s should have %d bytes, and has %d", blob.SHA256, blob.Bytes, at.size)
	}
	data := make([]byte, at.size)
	if _, err := io.ReadFull(b.entry(name), data); err != nil {
		return nil, errors.Wrapf(err, "reading blob %s", blob.SHA256)
	}
	if sum := sha256.Sum256(data); hex.EncodeToString(sum[:]) != blob.SHA256 {
		return nil, refusef("blob %s does not have the hash that names it", blob.SHA256)
	}
	return data, nil
}

// Verify checks the session, that the checkpoint covers all of it, and that the bundle holds nothing else.
func (b *Bundle) Verify(ctx context.Context, options verify.Options) (report *verify.Report, err error) {
	if options.Checkpoint, err = b.Checkpoint(); err != nil {
		return nil, err
	}
	options.Sealed = true
	source := blobTracker{b, maps.Clone(b.entries)}
	if report, err = verify.Run(ctx, source, options); err != nil || !report.OK {
		return report, err
	}
	for _, name := range slices.Sorted(maps.Keys(source.unread)) {
		if blobName.MatchString(name) {
			report.OK, report.Problems = false, append(report.Problems, "no event cites "+name)
			break
		}
	}
	return report, nil
}

// blobTracker keeps track of the blobs that verification has not read.
type blobTracker struct {
	audit.Source
	unread map[string]extent
}

func (w blobTracker) Blob(ctx context.Context, blob events.Blob) ([]byte, error) {
	delete(w.unread, blobFolder+"/"+blob.SHA256)
	return w.Source.Blob(ctx, blob)
}

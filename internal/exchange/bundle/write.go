// Package bundle is the file that carries one whole session.
//
// A bundle is a tar file of three things:
//
//	events.jsonl   the stored bytes of each event, a line each, in log order
//	checkpoint     a signed note that covers them all
//	blobs/SHA256   each blob that they cite
//
// Nothing is ever unpacked from one: it is read in place, and a name of any other
// form is refused. The same events and key give the same bytes.
package bundle

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/checkpoint"
	"gainsay/internal/audit"
)

const (
	eventsName     = "events.jsonl"
	checkpointName = "checkpoint"
	blobFolder     = "blobs"
)

// Write writes a session as a bundle. If the session itself came in a bundle, kept is that bundle's checkpoint, which
// is reused as long as it covers every event. Otherwise key signs a new one.
func Write(ctx context.Context, w io.Writer, source audit.Source, key checkpoint.Signer, kept []byte) error {
	// A tar entry starts with its size, and a live session may grow between two readings, so the events are spooled to
	// a file first.
	spool, err := scratchFile()
	if err != nil {
		return err
	}
	defer spool.Close()
	var tree checkpoint.Tree
	var blobs []events.Blob
	var last *events.Event
	var size int64
	lines, seen := bufio.NewWriter(spool), map[events.Blob]bool{}
	err = source.Events(ctx, func(e *events.Event) error {
		tree.Add(e.Raw)
		for _, blob := range audit.Blobs(e.Data) {
			if !seen[blob] {
				seen[blob], blobs = true, append(blobs, blob)
			}
		}
		last, size = e, size+int64(len(e.Raw))+1
		_, err := lines.Write(append(slices.Clip(e.Raw), '\n'))
		return err
	})
	if err = errors.CombineErrors(err, lines.Flush()); err != nil {
		return errors.Wrap(err, "gathering the events")
	}
	if last == nil {
		return errors.New("the session has no events")
	}
	note := kept
	if c, err := checkpoint.Open(kept); err != nil || c.Events != tree.Len() || !tree.Matches(c) {
		if note, err = tree.Sign(last.Chain.Session, key); err != nil {
			return err
		}
	}

	out, modified := tar.NewWriter(w), last.Time.Truncate(time.Second)
	add := func(name string, size int64, content io.Reader) error {
		err := out.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o644, ModTime: modified})
		if err == nil {
			_, err = io.Copy(out, content)
		}
		return err
	}
	err = cmp.Or(
		add(checkpointName, int64(len(note)), bytes.NewReader(note)),
		add(eventsName, size, io.NewSectionReader(spool, 0, size)),
		out.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: blobFolder + "/", Mode: 0o755, ModTime: modified}))
	for _, blob := range blobs {
		data, readErr := source.Blob(ctx, blob)
		if readErr != nil {
			return readErr
		}
		err = cmp.Or(err, add(blobFolder+"/"+blob.SHA256, int64(len(data)), bytes.NewReader(data)))
	}
	return errors.Wrap(errors.CombineErrors(err, out.Close()), "writing the bundle")
}

// scratchFile returns a temporary file that is already unlinked, so that not even a kill leaves it behind.
func scratchFile() (*os.File, error) {
	f, err := os.CreateTemp("", "gainsay-bundle-")
	if err == nil {
		err = os.Remove(f.Name())
	}
	return f, errors.WithHint(errors.Wrap(err, "making a scratch file"), "Point TMPDIR at a folder with room.")
}

package eventlog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io"
	"slices"
	"strconv"

	"github.com/cockroachdb/errors"
	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"gainsay/events"
	"gainsay/events/mark"
)

// Blobs are a JetStream object store, which any NATS client can read. They are
// written here and not by the client library, whose put purges an earlier copy
// and so cannot work on a stream that denies purges.
const (
	bucket       = "GAINSAY"
	chunkPrefix  = "$O." + bucket + ".C."
	objectPrefix = "$O." + bucket + ".M."

	chunkBytes = 512 << 10
	// maxBlobBytes bounds a blob, which is held in memory whole.
	maxBlobBytes = 2 << 30
)

// PutBlob stores the bytes that r yields, unless they are there already, and
// returns their name once they are synced. A stored blob never changes.
func (l *Log) PutBlob(ctx context.Context, r io.Reader) (events.Blob, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxBlobBytes+1))
	if err != nil {
		return events.Blob{}, errors.Wrap(err, "reading a blob's bytes")
	}
	if len(data) > maxBlobBytes {
		return events.Blob{}, errors.Newf("storing a blob: it is over the limit of %d GiB", maxBlobBytes>>30)
	}
	blob := nameOf(data)
	if err := l.putBlob(ctx, blob, data); err != nil {
		return events.Blob{}, errors.Wrapf(err, "storing blob %s", blob.SHA256)
	}
	return blob, nil
}

func (l *Log) putBlob(ctx context.Context, blob events.Blob, data []byte) error {
	if found, err := l.object(ctx, blob); err != nil || found != nil {
		return err
	}
	// Chunks cannot be deleted, so space is checked before the first is written.
	if err := l.config.CheckSpace(len(data)); err != nil {
		return err
	}
	sum, _ := hex.DecodeString(blob.SHA256)
	object := jetstream.ObjectInfo{
		ObjectMeta: jetstream.ObjectMeta{Name: blob.SHA256}, Bucket: bucket, NUID: uuid.NewString(),
		Size: uint64(len(data)), Digest: "SHA-256=" + base64.URLEncoding.EncodeToString(sum),
	}
	var seq uint64
	var err error
	for chunk := range slices.Chunk(data, chunkBytes) {
		if seq, err = l.sendOnce(ctx, chunkPrefix+object.NUID, seq, chunk); err != nil {
			return err
		}
		object.Chunks++
	}
	description, _ := json.Marshal(object) // None of its fields can fail to encode.
	_, err = l.sendOnce(ctx, objectSubject(blob), 0, description)
	return err
}

// sendOnce makes sure that subject has a message after base, and returns its sequence number.
// A message that is already there is accepted in place of data: it comes from an earlier
// try, or from another writer that stored the same blob.
func (l *Log) sendOnce(ctx context.Context, subject string, base uint64, data []byte) (uint64, error) {
	m := &stored{Data: data}
	err := l.do(ctx, func(ctx context.Context) (err error) {
		header := nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(base, 10)}}
		if m.Seq, err = l.send(ctx, &nats.Msg{Subject: subject, Header: header, Data: data}); !isStale(err) {
			return err
		}
		found, err := l.get(ctx, mark.Blobs, query{Seq: base + 1, Next: subject})
		if found == nil {
			return cmp.Or(err, errTryAgain)
		}
		m = found
		return nil
	})
	if err != nil {
		return 0, err
	}
	return m.Seq, l.advance(mark.Blobs, m.position())
}

// GetBlob returns a blob's bytes. Events cite only blobs that have been stored,
// so one that is missing or differs from its name gives [ErrDamaged].
func (l *Log) GetBlob(ctx context.Context, blob events.Blob) ([]byte, error) {
	if sum, err := hex.DecodeString(blob.SHA256); err != nil || len(sum) != sha256.Size {
		return nil, errors.Newf("reading a blob: %.80q is not a SHA-256", blob.SHA256)
	}
	var data []byte
	err := untilConclusive(ctx, func() (err error) {
		data, err = l.getBlob(ctx, blob)
		return err
	})
	return data, errors.Wrapf(err, "reading blob %s", blob.SHA256)
}

func (l *Log) getBlob(ctx context.Context, blob events.Blob) ([]byte, error) {
	m, err := l.object(ctx, blob)
	if err != nil {
		return nil, err
	}
	if m == nil {
		return nil, l.short("it is missing")
	}
	var object jetstream.ObjectInfo
	if json.Unmarshal(m.Data, &object) != nil || !events.ValidName(object.NUID) || object.Size > maxBlobBytes {
		return nil, damaged("its description cannot be read")
	}
	data := make([]byte, 0, object.Size)
	for seq, more := uint64(0), true; more && uint64(len(data)) < object.Size; {
		var page []stored
		err := l.do(ctx, func(ctx context.Context) (err error) {
			page, more, err = l.page(ctx, mark.Blobs, chunkPrefix+object.NUID, seq)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, chunk := range page {
			// Whatever a client has since added to the subject is no part of the blob.
			if uint64(len(data)) < object.Size {
				data, seq = append(data, chunk.Data...), chunk.Seq
			}
		}
	}
	if got := nameOf(data); got != blob {
		return nil, damaged("it should have %d bytes, and has %d with the hash %s", blob.Bytes, got.Bytes, got.SHA256)
	}
	return data, nil
}

// object returns the message that describes a blob, or nil. It is written after the chunks.
func (l *Log) object(ctx context.Context, blob events.Blob) (*stored, error) {
	return l.getRetrying(ctx, mark.Blobs, query{Seq: 1, Next: objectSubject(blob)})
}

func objectSubject(blob events.Blob) string {
	return objectPrefix + base64.URLEncoding.EncodeToString([]byte(blob.SHA256))
}

func nameOf(data []byte) events.Blob {
	sum := sha256.Sum256(data)
	return events.Blob{SHA256: hex.EncodeToString(sum[:]), Bytes: int64(len(data))}
}

package eventlog

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"gainsay/events"
	"gainsay/events/mark"
)

const (
	// maxBatch is JetStream's default limit on an atomic batch.
	maxBatch = 1000
	// headerBytes is the part of the server's payload limit that is left for headers.
	headerBytes = 1024
	// maxCachedHeads bounds the cache of chain heads. A miss costs one request.
	maxCachedHeads = 4096

	typeHeader = "Gainsay-Type"
)

// cachedHead is a chain's last known event, by its hash and its sequence number in the stream.
type cachedHead struct {
	hash string
	seq  uint64
}

// Append adds events to a chain whose last event is after, or nil for a new
// chain. It stores all of them or none, returns once they are synced, and gives
// [ErrConflict] if the chain's last event is another.
//
// Once the events have been sent, Append waits for the answer even if ctx is cancelled.
// So after an error they were not stored, unless the server never answered at all;
// [Log.Head] then shows whether they were.
func (l *Log) Append(ctx context.Context, chain events.Chain, after *events.Event, drafts ...events.Draft) (_ []*events.Event, err error) {
	defer func() { err = errors.Wrapf(l.remember(chain.Session, err), "appending to %s", chain.Subject()) }()
	if err := cmp.Or(checkChain(chain), l.checkWriter(chain.Writer), l.knownDamage(chain.Session)); err != nil {
		return nil, err
	}
	batch, err := l.seal(chain, after, drafts)
	if err != nil || len(batch) == 0 {
		return nil, err
	}
	if err := l.store(ctx, after, batch); err != nil {
		return nil, err
	}
	return batch, nil
}

// store appends sealed events to the chain that ends at after.
func (l *Log) store(ctx context.Context, after *events.Event, batch []*events.Event) error {
	size := 0
	for _, e := range batch {
		size += len(e.Raw)
	}
	if err := l.config.CheckSpace(size); err != nil {
		return err
	}
	var base, end uint64
	err := untilConclusive(ctx, func() (err error) {
		base, err = l.sequenceOf(ctx, after)
		return err
	})
	if err != nil {
		return err
	}
	err = l.retry(ctx, func(ctx context.Context, now *epoch) (err error) {
		if err := l.verifyOnce(ctx, now); err != nil {
			return err
		}
		deadline, _ := ctx.Deadline()
		ctx, cancel := now.bound(context.WithoutCancel(ctx), deadline)
		defer cancel()
		if end, err = l.publish(ctx, base, batch); isStale(err) {
			end, err = l.resolveConflict(ctx, base, batch)
		}
		return err
	})
	if err != nil {
		return err
	}
	last := batch[len(batch)-1]
	l.cacheHead(last, end)
	return l.advance(mark.Events, (&stored{Seq: end, Data: last.Raw}).position())
}

func (l *Log) seal(chain events.Chain, after *events.Event, drafts []events.Draft) ([]*events.Event, error) {
	if after != nil && after.Chain != chain {
		return nil, errors.AssertionFailedf("event %s belongs to %s", after.ID, after.Chain.Subject())
	}
	if len(drafts) > maxBatch {
		return nil, errors.AssertionFailedf("%d events do not fit in one atomic batch of %d", len(drafts), maxBatch)
	}
	batch := make([]*events.Event, len(drafts))
	now := time.Now().UTC()
	for i, draft := range drafts {
		id := uuid.Must(uuid.NewV7())
		e := &events.Event{ID: id.String(), Time: now, Chain: chain, Causes: slices.Clone(draft.Causes), Data: draft.Data}
		if after != nil {
			e.Index, e.Prev = after.Index+1, after.Hash
		}
		if err := e.Seal(); err != nil {
			return nil, err
		}
		if l.config.Identity != nil {
			if err := l.config.Identity.Sign(e); err != nil {
				return nil, err
			}
		}
		batch[i], after = e, e
	}
	return batch, nil
}

// sequenceOf returns e's sequence number in the stream. JetStream's conditional append compares that, not the hash.
func (l *Log) sequenceOf(ctx context.Context, e *events.Event) (uint64, error) {
	if e == nil {
		return 0, nil
	}
	l.mu.Lock()
	known := l.heads[e.Chain.Subject()]
	l.mu.Unlock()
	if known.hash == e.Hash {
		return known.seq, nil
	}
	head, seq, err := l.head(ctx, e.Chain)
	switch {
	case err != nil:
		return 0, err
	case head == nil || head.Index < e.Index:
		return 0, l.short("the chain no longer reaches its event %d", e.Index)
	case head.Hash != e.Hash:
		return 0, errors.WithStack(ErrConflict)
	}
	return seq, nil
}

func (l *Log) cacheHead(e *events.Event, seq uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.heads) >= maxCachedHeads {
		clear(l.heads)
	}
	l.heads[e.Chain.Subject()] = cachedHead{e.Hash, seq}
}

// publish stores the batch if its subject still ends at base, and returns where it ends now.
func (l *Log) publish(ctx context.Context, base uint64, batch []*events.Event) (uint64, error) {
	limit := l.nc.MaxPayload() - headerBytes
	msgs := make([]*nats.Msg, len(batch))
	for i, e := range batch {
		if limit > 0 && int64(len(e.Raw)) > limit {
			return 0, errors.WithHint(errors.Newf("a %s event of %d bytes is over the server's limit of %d", e.Type, len(e.Raw), limit),
				"Set max_payload: 8MB on an outside NATS server. Anything larger than that belongs in a blob.")
		}
		msgs[i] = &nats.Msg{Subject: e.Chain.Subject(), Header: nats.Header{typeHeader: {e.Type}}, Data: e.Raw}
	}
	msgs[0].Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(base, 10))
	if len(msgs) == 1 {
		return l.send(ctx, msgs[0])
	}
	// Only the last message asks for an ack, because the library's wait for an earlier one cannot be cancelled.
	ack, err := jetstreamext.PublishMsgBatch(ctx, l.js, msgs, jetstreamext.BatchFlowControl{AckTimeout: outageTimeout})
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

func (l *Log) send(ctx context.Context, msg *nats.Msg) (uint64, error) {
	if l.config.Identity != nil {
		if err := l.config.Identity.MayStore(msg.Subject); err != nil {
			return 0, err
		}
	}
	ack, err := l.js.PublishMsg(ctx, msg, jetstream.WithRetryAttempts(0))
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// resolveConflict tells another writer's append from an earlier try of this one whose ack
// was lost. It reads the event after base and not the head, as the chain may have grown since.
func (l *Log) resolveConflict(ctx context.Context, base uint64, batch []*events.Event) (uint64, error) {
	first, err := l.get(ctx, mark.Events, query{Seq: base + 1, Next: batch[0].Chain.Subject()})
	switch {
	case err != nil:
		return 0, err
	case first == nil:
		return 0, errors.Wrap(errTryAgain, "the chain has moved, but its next event cannot be read")
	case !bytes.Equal(first.Data, batch[0].Raw):
		return 0, errors.WithStack(ErrConflict)
	}
	end := first.Seq + uint64(len(batch)-1)
	last, err := l.get(ctx, mark.Events, query{Seq: end})
	switch {
	case err != nil:
		return 0, err
	case last == nil:
		return 0, errors.Wrap(errTryAgain, "only part of the batch can be read")
	case !bytes.Equal(last.Data, batch[len(batch)-1].Raw):
		return 0, damaged("only part of the batch at event %d was stored", batch[0].Index)
	}
	return end, nil
}

// Head returns the last event of a chain, or nil if it has none.
func (l *Log) Head(ctx context.Context, chain events.Chain) (*events.Event, error) {
	if err := cmp.Or(checkChain(chain), l.snapshot.checkWhole(chain.Session)); err != nil {
		return nil, err
	}
	e, _, err := l.head(ctx, chain)
	return e, errors.Wrapf(l.remember(chain.Session, err), "reading the end of %s", chain.Subject())
}

func (l *Log) head(ctx context.Context, chain events.Chain) (*events.Event, uint64, error) {
	m, err := l.getRetrying(ctx, mark.Events, query{Last: chain.Subject()})
	if err != nil || m == nil {
		return nil, 0, err
	}
	e, err := l.decode(m, events.Decode)
	if err != nil {
		return nil, 0, err
	}
	l.cacheHead(e, m.Seq)
	return e, m.Seq, nil
}

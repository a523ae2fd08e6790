package eventlog

import (
	"context"
	"encoding/json"
	"iter"
	"strconv"
	"sync"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"gainsay/events/mark"
)

// The limits of one page of a bulk read. They are well below what a NATS connection may have pending.
const (
	pageMessages = 2048
	pageBytes    = 2 << 20
)

// The statuses with which a server ends its replies to a direct get.
const (
	endOfBatch = "204"
	noMessage  = "404"
)

// query is a request of JetStream's message-get API.
type query struct {
	Seq      uint64 `json:"seq,omitempty"`
	Last     string `json:"last_by_subj,omitempty"`
	Next     string `json:"next_by_subj,omitempty"`
	Batch    int    `json:"batch,omitempty"`
	MaxBytes int    `json:"max_bytes,omitempty"`
}

// stored is a message in a stream.
type stored struct {
	Subject string `json:"subject"`
	Seq     uint64 `json:"seq"`
	Data    []byte `json:"data"`
}

// get asks the stream's leader for one message, and returns nil if there is
// none. The client library would ask any replica, which may be behind.
func (l *Log) get(ctx context.Context, s mark.Stream, q query) (*stored, error) {
	if l.snapshot != nil {
		return l.snapshot.get(s, q)
	}
	request, _ := json.Marshal(q) // A query always encodes.
	msg, err := l.nc.RequestWithContext(ctx, l.api+"STREAM.MSG.GET."+string(s), request)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Message *stored             `json:"message"`
		Error   *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(msg.Data, &reply); err != nil {
		return nil, errors.Wrap(err, "decoding the server's reply")
	}
	if reply.Error != nil && reply.Error.ErrorCode != jetstream.JSErrCodeMessageNotFound {
		return nil, reply.Error
	}
	return reply.Message, nil
}

// getRetrying is get, repeated while the server is unavailable.
func (l *Log) getRetrying(ctx context.Context, s mark.Stream, q query) (m *stored, err error) {
	err = l.do(ctx, func(ctx context.Context) (err error) {
		m, err = l.get(ctx, s, q)
		return err
	})
	return m, err
}

// pages yields the events after a sequence number whose subjects match filter, until it
// has caught up. It fetches each page while its caller works on the one before.
func (l *Log) pages(ctx context.Context, filter string, after uint64) iter.Seq2[[]stored, error] {
	type fetched struct {
		page []stored
		more bool
		err  error
	}
	return func(yield func([]stored, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var fetching sync.WaitGroup
		defer fetching.Wait()
		defer cancel()
		var next fetched
		fetch := func() {
			next.err = l.do(ctx, func(ctx context.Context) (err error) {
				next.page, next.more, err = l.page(ctx, mark.Events, filter, after)
				return err
			})
		}
		for fetch(); ; fetching.Wait() {
			this := next
			more := this.more && this.err == nil
			if n := len(this.page); more && n > 0 {
				after = this.page[n-1].Seq
			}
			if more {
				fetching.Go(fetch)
			}
			if !yield(this.page, this.err) || !more {
				return
			}
		}
	}
}

// page returns the next messages after a sequence number whose subjects match
// filter, and whether there may be more. It returns a whole page or an error.
func (l *Log) page(ctx context.Context, s mark.Stream, filter string, after uint64) (page []stored, more bool, err error) {
	if l.snapshot != nil {
		return l.snapshot.page(s, filter, after)
	}
	if page, more, err = l.directPage(ctx, s, filter, after); more || err != nil && !errors.Is(err, errTryAgain) {
		return page, more, err
	}
	// A replica that is behind, or a server that is shutting down, also says that there is
	// no more. So the leader is asked, which does not answer while it shuts down. This also
	// gets past a stored message whose own headers look like a status from the server.
	if len(page) > 0 {
		after = page[len(page)-1].Seq
	}
	next, err := l.get(ctx, s, query{Seq: after + 1, Next: filter})
	if next == nil {
		return page, false, err
	}
	return append(page, *next), true, nil
}

// directPage asks any replica. With errTryAgain, it also returns the messages that it had received.
func (l *Log) directPage(ctx context.Context, s mark.Stream, filter string, after uint64) (page []stored, more bool, err error) {
	request, _ := json.Marshal(query{Seq: after + 1, Next: filter, Batch: pageMessages, MaxBytes: pageBytes})
	// A synchronous subscription would allocate a queue of 64 Ki messages on every call.
	replies := make(chan *nats.Msg, pageMessages+1)
	inbox := l.nc.NewInbox()
	sub, err := l.nc.ChanSubscribe(inbox, replies)
	if err != nil {
		return nil, false, err
	}
	defer sub.Unsubscribe() //nolint:errcheck // it fails only on a closed connection
	if err := l.nc.PublishRequest(l.api+"DIRECT.GET."+string(s), inbox, request); err != nil {
		return nil, false, err
	}
	// Each reply names the one before it, which shows whether any was dropped on the way.
	for previous := "0"; ; {
		var msg *nats.Msg
		select {
		case msg = <-replies:
		case <-ctx.Done():
			return nil, false, ctx.Err()
		}
		status := ""
		if len(msg.Data) == 0 {
			status = msg.Header.Get("Status")
		}
		switch {
		case status == noMessage && len(page) == 0:
			return nil, false, nil
		case status != "" && status != endOfBatch:
			return page, false, errors.Wrapf(errTryAgain, "status %s %s", status, msg.Header.Get("Description"))
		case lastHeader(msg, jetstream.LastSequenceHeader) != previous:
			return page, false, errTryAgain
		case status == endOfBatch:
			return page, len(page) > 0 && msg.Header.Get("Nats-Num-Pending") != "0", nil
		}
		previous = lastHeader(msg, jetstream.SequenceHeader)
		seq, err := strconv.ParseUint(previous, 10, 64)
		if err != nil {
			return page, false, errTryAgain
		}
		page = append(page, stored{Subject: lastHeader(msg, jetstream.SubjectHeader), Seq: seq, Data: msg.Data})
	}
}

// lastHeader returns the server's value of a header, which follows any that the publisher set.
func lastHeader(msg *nats.Msg, key string) string {
	values := msg.Header.Values(key)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

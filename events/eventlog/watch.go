package eventlog

import (
	"context"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"

	"gainsay/events"
)

// Notice says that an event of this type can now be read. The zero Notice
// says that events of any type and session may have been missed.
type Notice struct {
	Session string
	Type    string
}

// Watch calls fn for each event that is stored in the chains that f selects,
// until ctx ends, and then returns nil. It gives the zero Notice once it is
// listening, and again whenever it may have missed some, as after a reconnect.
//
// A notice can still be lost, as when a cluster changes its leader, so a watcher
// also reads the log now and then.
func (l *Log) Watch(ctx context.Context, f Filter, fn func(Notice)) error {
	tokens, err := f.tokens()
	if err != nil {
		return err
	}
	const backlog = 4096
	notices := make(chan *nats.Msg, backlog)
	sub, err := l.nc.ChanSubscribe(noticePrefix+tokens, notices)
	if err != nil {
		return errors.Wrap(err, "watching the log")
	}
	defer sub.Unsubscribe() //nolint:errcheck // it fails only on a closed connection
	for dropped := 0; ; {
		now, err := l.currentEpoch()
		if err != nil {
			return errors.Wrap(err, "watching the log")
		}
		// The server handles the subscription before any read that fn makes on this connection, so no event falls between the two.
		fn(Notice{})
		for listening := true; listening; {
			select {
			case <-ctx.Done():
				return nil
			case <-now.ctx.Done():
				listening = false
			case msg := <-notices:
				if session := SessionOf(msg.Subject); events.ValidName(session) {
					fn(Notice{Session: session, Type: msg.Header.Get(typeHeader)})
				}
				if n, _ := sub.Dropped(); n > dropped {
					dropped, listening = n, false
				}
			}
		}
	}
}

// WatchClaims calls fn with the chain of each attempt that is claimed, until
// ctx ends. It reads no event, and misses those claimed while the server is away.
func (l *Log) WatchClaims(ctx context.Context, fn func(events.Chain)) error {
	claimed := events.TypeOf((*events.AttemptClaimed)(nil)).Name
	sub, err := l.nc.Subscribe(noticePrefix+"*."+string(events.Launcher)+".*", func(msg *nats.Msg) {
		if msg.Header.Get(typeHeader) == claimed {
			fn(events.Attempt(SessionOf(msg.Subject), msg.Subject[strings.LastIndexByte(msg.Subject, '.')+1:]))
		}
	})
	if err != nil {
		return errors.Wrap(err, "watching for claims")
	}
	context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() })
	return nil
}

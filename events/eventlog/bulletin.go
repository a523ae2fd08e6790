package eventlog

import (
	"context"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Bulletins are a key-value table beside the log, for the current state of a fleet.
// They never count as evidence, because they are unsigned, are overwritten and expire.
const (
	bulletinStream = "GAINSAY_FLEET"
	bulletinPrefix = "gainsay-fleet."
)

// Post replaces the bulletin under a key, or removes it if value is empty. It expires after
// life, unless that is zero. Each part of the key must be a valid name, and the first is the writer's role.
func (l *Log) Post(ctx context.Context, value []byte, life time.Duration, key ...string) error {
	for _, part := range key {
		if err := checkName("bulletin", part); err != nil {
			return err
		}
	}
	msg := &nats.Msg{Subject: bulletinPrefix + strings.Join(key, "."), Data: value, Header: nats.Header{}}
	if len(value) == 0 {
		life = time.Second
	}
	if life > 0 {
		msg.Header.Set(jetstream.MsgTTLHeader, max(life, time.Second).Round(time.Second).String())
	}
	return errors.Wrapf(l.do(ctx, func(ctx context.Context) error {
		_, err := l.send(ctx, msg)
		if errors.Is(err, jetstream.ErrNoStreamResponse) {
			if _, missing := l.js.Stream(ctx, bulletinStream); errors.Is(missing, jetstream.ErrStreamNotFound) {
				return errors.CombineErrors(l.createBulletins(ctx), err)
			}
		}
		return err
	}), "posting %s", msg.Subject)
}

// Bulletins returns those whose keys start with prefix. Each is under the rest of its key, joined with dots.
func (l *Log) Bulletins(ctx context.Context, prefix ...string) (found map[string][]byte, err error) {
	start := bulletinPrefix
	for _, part := range prefix {
		if err := checkName("bulletin", part); err != nil {
			return nil, err
		}
		start += part + "."
	}
	err = l.do(ctx, func(ctx context.Context) error {
		found = map[string][]byte{}
		if _, err := l.js.Stream(ctx, bulletinStream); errors.Is(err, jetstream.ErrStreamNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		for after, more := uint64(0), true; more; {
			var page []stored
			if page, more, err = l.page(ctx, bulletinStream, start+">", after); err != nil {
				return err
			}
			for _, m := range page {
				key := strings.TrimPrefix(m.Subject, start)
				after, found[key] = m.Seq, m.Data
				if len(m.Data) == 0 {
					delete(found, key)
				}
			}
		}
		return nil
	})
	return found, errors.Wrap(err, "reading the state of the fleet")
}

func (l *Log) createBulletins(ctx context.Context) error {
	return l.createStream(ctx, jetstream.StreamConfig{
		Name: bulletinStream, Description: "Gainsay's launchers, drains and parked work", Subjects: []string{bulletinPrefix + ">"},
		Storage: jetstream.FileStorage, MaxMsgsPerSubject: 1, MaxMsgs: 1 << 20, AllowMsgTTL: true, AllowDirect: true,
	})
}

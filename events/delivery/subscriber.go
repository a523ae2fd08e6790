package delivery

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/base/badinput"
)

// maxInFlight bounds how many sessions are reconciled at once.
const maxInFlight = 16

// subscriber is a Watermill subscriber whose topic is a session, or empty for all
// of them, and whose messages hold the name of a session to look at. A session
// has one message in flight at most.
type subscriber struct {
	log   *eventlog.Log
	types map[string]bool
	// writer is set if one role writes all of types. The NATS server then filters out the other roles' events.
	writer events.Writer
	every  time.Duration
	fail   context.CancelCauseFunc
	queue  *queue
	tasks  sync.WaitGroup
}

func newSubscriber(log *eventlog.Log, s Service, fail context.CancelCauseFunc) (*subscriber, error) {
	if s.Reconcile == nil || s.Every < 0 {
		return nil, errors.AssertionFailedf("a service needs Reconcile, and an Every that is not negative")
	}
	types := map[string]bool{}
	var writer events.Writer
	for i, payload := range s.WakeOn {
		kind := events.TypeOf(payload)
		if kind.Name == "" {
			return nil, errors.AssertionFailedf("%T is not the payload of any event", payload)
		}
		types[kind.Name] = true
		if i == 0 {
			writer = kind.Writer
		} else if kind.Writer != writer {
			writer = ""
		}
	}
	return &subscriber{log: log, types: types, writer: writer, every: cmp.Or(s.Every, defaultEvery), fail: fail, queue: newQueue()}, nil
}

// Subscribe delivers until ctx ends, and closes the channel once every message has been acked or nacked.
func (s *subscriber) Subscribe(ctx context.Context, session string) (<-chan *message.Message, error) {
	missed := make(chan struct{}, 1)
	s.tasks.Go(func() {
		err := s.log.Watch(ctx, eventlog.Filter{Session: session, Writer: s.writer}, func(n eventlog.Notice) {
			if n == (eventlog.Notice{}) {
				Signal(missed)
			} else if len(s.types) == 0 || s.types[n.Type] {
				s.queue.add(n.Session)
			}
		})
		if err != nil {
			s.fail(err)
		}
	})
	s.tasks.Go(func() { s.sweep(ctx, session, missed) })
	out := make(chan *message.Message)
	s.tasks.Go(func() { s.deliver(ctx, out) })
	return out, nil
}

// Close waits for the subscription, whose context must have ended.
func (s *subscriber) Close() error {
	s.tasks.Wait()
	return nil
}

// sweep wakes every session of the topic, on the timer and whenever notices may have been missed.
func (s *subscriber) sweep(ctx context.Context, session string, missed <-chan struct{}) {
	timer := time.NewTicker(s.every)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		case <-missed:
		}
		if session != "" {
			s.queue.add(session)
			continue
		}
		sessions, err := s.log.Sessions(ctx)
		// Any other error is an outage, and the next sweep makes up for this one.
		if errors.Is(err, eventlog.ErrDamaged) || badinput.Is(err) {
			s.fail(err)
			return
		}
		s.queue.add(sessions...)
	}
}

func (s *subscriber) deliver(ctx context.Context, out chan<- *message.Message) {
	var inFlight sync.WaitGroup
	defer close(out)
	defer inFlight.Wait()
	for ctx.Err() == nil {
		session, ok := s.queue.take(maxInFlight)
		if !ok {
			select {
			case <-s.queue.changed:
			case <-ctx.Done():
			}
			continue
		}
		msg := message.NewMessage(watermill.NewUUID(), []byte(session))
		msg.SetContext(ctx)
		select {
		case out <- msg:
		case <-ctx.Done():
			return
		}
		inFlight.Go(func() {
			select {
			case <-msg.Acked():
			case <-msg.Nacked():
				s.queue.add(session)
			}
			s.queue.done(session)
		})
	}
}

package delivery

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
	"github.com/cockroachdb/errors"

	"gainsay/events/eventlog"
	"gainsay/internal/fleet"
	"gainsay/internal/fleet/daemon"
)

const (
	// A parked session's rest doubles with each failure.
	firstRest = time.Second
	longRest  = time.Minute
	// shownFor outlasts a rest, and clears the bulletin of a service that has gone.
	shownFor = 2 * longRest
	// postLimit keeps the telling of one session's trouble from holding up others.
	postLimit = 2 * time.Second
)

// lot is the publisher behind Watermill's poison queue. A message only names a
// session, so parking it loses nothing: the timer's wakes bring it back.
type lot struct {
	log     *eventlog.Log
	service Service
	logger  *slog.Logger
	mu      sync.Mutex
	parked  map[string]*parked
}

// parked needs no lock, as a session has one message in flight at most.
type parked struct {
	fleet.Parked
	cause error
	retry time.Time
}

func newLot(log *eventlog.Log, s Service, logger *slog.Logger) *lot {
	daemon.Parked.WithLabelValues(s.Name).Set(0)
	return &lot{log: log, service: s, logger: logger, parked: map[string]*parked{}}
}

func (l *lot) middleware() ([]message.HandlerMiddleware, error) {
	poison, err := middleware.PoisonQueue(l, "parked")
	return []message.HandlerMiddleware{poison, l.admit}, errors.WithStack(err)
}

func (l *lot) get(session string) *parked {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.parked[session]
}

func (l *lot) set(session string, p *parked) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p == nil {
		delete(l.parked, session)
	} else {
		l.parked[session] = p
	}
	daemon.Parked.WithLabelValues(l.service.Name).Set(float64(len(l.parked)))
}

// admit keeps a parked session from the service until its rest is over.
func (l *lot) admit(next message.HandlerFunc) message.HandlerFunc {
	return func(msg *message.Message) ([]*message.Message, error) {
		ctx, session := msg.Context(), string(msg.Payload)
		p := l.get(session)
		switch {
		case p == nil:
		case time.Now().Before(p.retry):
			return nil, nil
		case l.service.Forget != nil:
			l.service.Forget(session)
		case errors.HasType(p.cause, middleware.RecoveredPanicError{}):
			return nil, p.cause
		}
		_, err := next(msg)
		switch {
		case ctx.Err() != nil:
			return nil, nil
		case err != nil && p == nil:
			l.set(session, &parked{Parked: fleet.Parked{Service: l.service.Name, Session: session, Since: time.Now().UTC()}, cause: err})
		case err != nil:
			p.cause = err
		case p != nil:
			l.set(session, nil)
			l.logger.Info("a parked session goes on", "session", session)
			l.post(ctx, func(ctx context.Context) error { return fleet.Unpark(ctx, l.log, l.service.Name, session) })
		}
		return nil, err
	}
}

// Publish parks the messages' sessions. It never fails, for that would end the service.
func (l *lot) Publish(_ string, messages ...*message.Message) error {
	for _, msg := range messages {
		p, reason := l.get(string(msg.Payload)), msg.Metadata.Get(middleware.ReasonForPoisonedKey)
		rest := min(firstRest<<min(p.Failures, 10), longRest)
		p.Failures, p.retry = p.Failures+1, time.Now().Add(rest)
		p.Reason, _, _ = strings.Cut(reason, "\n") // A panic's stack is for the log.
		p.Reason = strings.TrimSuffix(p.Reason, ", stacktrace: ")
		l.logger.Error("parked a session", "session", p.Session, "cause", reason, "retry_in", rest.String())
		l.post(msg.Context(), func(ctx context.Context) error { return fleet.Park(ctx, l.log, p.Parked, shownFor) })
	}
	return nil
}

// Close has nothing to release.
func (l *lot) Close() error { return nil }

func (l *lot) post(ctx context.Context, post func(context.Context) error) {
	ctx, cancel := context.WithTimeout(ctx, postLimit)
	defer cancel()
	if err := post(ctx); err != nil {
		l.logger.Warn("cannot show what is parked", "cause", err.Error())
	}
}

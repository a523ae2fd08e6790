package delivery

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
	"github.com/cockroachdb/errors"

	"gainsay/events/eventlog"
)

// ParkedKind is the middle part of a [Parked] bulletin's key: SERVICE.parked.SESSION.
const ParkedKind = "parked"

// Parked describes a session that a service keeps failing on. It is posted as a bulletin for operators to see.
type Parked struct {
	Service  string    `json:"service"`
	Session  string    `json:"session"`
	Reason   string    `json:"reason"`
	Since    time.Time `json:"since"`
	Failures int       `json:"failures"`
}

const (
	// The delay before a parked session is retried doubles with each failure.
	firstBackoff = time.Second
	maxBackoff   = time.Minute
	// bulletinLife outlasts any backoff, so a bulletin expires only when its service has gone.
	bulletinLife = 2 * maxBackoff
	// postTimeout keeps a slow post about one session from holding up the others.
	postTimeout = 2 * time.Second
)

// park returns middleware that swallows a session's failure, so that other sessions
// go on, and then skips that session's wakes until its backoff is over. Nothing has
// to be queued: a wake only names a session, and the timer sends another.
func park(log *eventlog.Log, s Service, logger *slog.Logger) message.HandlerMiddleware {
	type failure struct {
		Parked
		cause   error
		retryAt time.Time
	}
	var failures sync.Map // session → failure; a session has at most one message in flight
	gauge := parkedSessions.WithLabelValues(s.Name)
	gauge.Set(0)
	post := func(ctx context.Context, session string, bulletin []byte) {
		ctx, cancel := context.WithTimeout(ctx, postTimeout)
		defer cancel()
		if err := log.Post(ctx, bulletin, bulletinLife, s.Name, ParkedKind, session); err != nil {
			logger.Warn("cannot show what is parked", "cause", err.Error())
		}
	}
	return func(next message.HandlerFunc) message.HandlerFunc {
		return func(msg *message.Message) ([]*message.Message, error) {
			ctx, session := msg.Context(), string(msg.Payload)
			entry, _ := failures.Load(session)
			f, wasParked := entry.(failure)
			if time.Now().Before(f.retryAt) {
				return nil, nil
			}
			if wasParked && s.Forget != nil {
				s.Forget(session)
			}
			// After a panic the service's state is unreliable, so only one that can drop it is called again.
			if s.Forget != nil || !errors.HasType(f.cause, middleware.RecoveredPanicError{}) {
				_, f.cause = next(msg)
			}
			switch {
			case ctx.Err() != nil:
			case f.cause != nil:
				if !wasParked {
					f.Parked = Parked{Service: s.Name, Session: session, Since: time.Now().UTC()}
					gauge.Inc()
				}
				backoff := min(firstBackoff<<min(f.Failures, 10), maxBackoff)
				firstLine, _, _ := strings.Cut(f.cause.Error(), "\n") // A panic's stack goes only to the logger.
				f.Reason, f.Failures, f.retryAt = strings.TrimSuffix(firstLine, ", stacktrace: "), f.Failures+1, time.Now().Add(backoff)
				failures.Store(session, f)
				logger.Error("parked a session", "session", session, "cause", f.cause.Error(), "retry_in", backoff.String())
				bulletin, _ := json.Marshal(f.Parked) // None of its fields can fail to encode.
				post(ctx, session, bulletin)
			case wasParked:
				failures.Delete(session)
				gauge.Dec()
				logger.Info("a parked session goes on", "session", session)
				post(ctx, session, nil)
			}
			return nil, nil
		}
	}
}

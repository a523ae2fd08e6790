// Package delivery wakes a service when the log has something new for it.
//
// A delivery carries no event. It names a session, and the service derives its
// work from the log, so one that is repeated, late or merged with others does no
// harm. A wake never comes before its event can be read. Wakes that are lost to a
// reconnect are made good at once, and any others by a timer.
//
// Watermill's router runs the handler, and holds the policy for failures.
package delivery

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/delivery/tap"
	"gainsay/events/eventlog"
	"gainsay/internal/base/badinput"
)

const defaultEvery = 5 * time.Second

// Service is what [Run] keeps awake.
type Service struct {
	Name string
	// Session limits the service to one session. Empty means every session that has been started.
	Session string
	// WakeOn lists the payloads that wake it, as nil pointers. Empty means every type.
	WakeOn []events.Payload
	// Every is how often it also wakes with no event. Zero means five seconds.
	Every time.Duration
	// Logger hears of retries. It may be nil.
	Logger *slog.Logger
	// Reconcile derives work from the log. It is called at the start and after
	// each wake, and wakes that arrive meanwhile become one. Calls for different
	// sessions may overlap; calls for one session never do. It must not block for long.
	Reconcile func(ctx context.Context, session string) error
	// Forget drops what the service holds of a session, before a parked one is tried
	// again. Without it, one that was parked by a panic stays so until a restart.
	Forget func(session string)
}

// Run serves s until ctx ends, and returns nil once no Reconcile is running.
// Conflicts and other errors are retried for a few seconds. One that persists
// ends the service and is returned; so, at once, is damage, a full disk, bad input,
// a failed assertion or a panic.
//
// A service for every session parks the failing one instead, where an operator
// sees it, and tries it again later. It ends only when the whole log is lost to it.
func Run(ctx context.Context, log *eventlog.Log, s Service) error {
	return errors.Wrapf(run(ctx, log, s), "running the %s", s.Name)
}

func run(ctx context.Context, log *eventlog.Log, s Service) error {
	serving, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	wakes, err := newSubscriber(log, s, stop)
	if err != nil {
		return err
	}
	router, err := message.NewRouter(message.RouterConfig{}, watermill.NopLogger{})
	if err != nil {
		return errors.WithStack(err)
	}
	logger := cmp.Or(s.Logger, slog.New(slog.DiscardHandler))
	if s.Session != "" {
		logger = logger.With("service", s.Name) // It shares its process with the others.
	}
	router.AddMiddleware(stopOnError(stop))
	if s.Session == "" {
		router.AddMiddleware(park(log, s, logger))
	}
	router.AddMiddleware(measure(s.Name), retryFailures(logger), retryConflicts, middleware.Recoverer)
	router.AddMiddleware(tap.From(ctx)...)
	router.AddConsumerHandler(s.Name, s.Session, wakes, func(msg *message.Message) error {
		return s.Reconcile(serving, string(msg.Payload))
	})
	err = router.Run(serving)
	stop(err)
	_ = wakes.Close() // it only waits
	if ctx.Err() != nil && !errors.Is(context.Cause(serving), eventlog.ErrDamaged) {
		return nil
	}
	return context.Cause(serving)
}

func stopOnError(stop context.CancelCauseFunc) message.HandlerMiddleware {
	return func(next message.HandlerFunc) message.HandlerFunc {
		return func(msg *message.Message) ([]*message.Message, error) {
			if _, err := next(msg); err != nil {
				stop(errors.Wrapf(err, "session %s", string(msg.Payload)))
			}
			return nil, nil
		}
	}
}

func measure(service string) message.HandlerMiddleware {
	durations, failures := wakeDurations.WithLabelValues(service), wakeFailures.WithLabelValues(service)
	return func(next message.HandlerFunc) message.HandlerFunc {
		return func(msg *message.Message) ([]*message.Message, error) {
			began := time.Now()
			_, err := next(msg)
			durations.Observe(time.Since(began).Seconds())
			if err != nil {
				failures.Inc()
			}
			return nil, err
		}
	}
}

// retryConflicts is quick and quiet: a conflict means that the session has moved on, and is routine.
func retryConflicts(next message.HandlerFunc) message.HandlerFunc {
	return retry(next, middleware.Retry{
		MaxRetries: 50, InitialInterval: time.Millisecond, MaxInterval: 50 * time.Millisecond,
	}, func(err error) bool { return errors.Is(err, eventlog.ErrConflict) })
}

func retryFailures(logger *slog.Logger) message.HandlerMiddleware {
	return func(next message.HandlerFunc) message.HandlerFunc {
		return retry(next, middleware.Retry{
			MaxRetries: 6, InitialInterval: 10 * time.Millisecond, MaxInterval: time.Second, MaxElapsedTime: time.Minute,
		}, func(err error) bool {
			// After a panic the service's own state cannot be trusted.
			if errors.IsAny(err, eventlog.ErrDamaged, eventlog.ErrFull, eventlog.ErrConflict, context.Canceled) || badinput.Is(err) ||
				errors.HasAssertionFailure(err) || errors.HasType(err, middleware.RecoveredPanicError{}) {
				return false
			}
			logger.Warn("retrying", "error", err.Error())
			return true
		})
	}
}

func retry(next message.HandlerFunc, policy middleware.Retry, when func(error) bool) message.HandlerFunc {
	policy.Multiplier, policy.RandomizationFactor = 2, 0.5
	policy.ShouldRetry = func(p middleware.RetryParams) bool { return when(p.Err) }
	return policy.Middleware(next)
}

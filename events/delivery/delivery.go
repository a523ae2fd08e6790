// Package delivery wakes a service when the log has something new for it.
//
// A wake carries no event. It only names a session, and the service reads its work
// from the log, so a wake that is repeated, late or merged with others does no harm.
// A wake never comes before its event can be read. After a reconnect every session
// is woken, and a timer makes up for any other wake that is lost.
//
// Watermill's router runs the handler, and its middleware retries failures.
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

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"gainsay/events"
	"gainsay/events/delivery/tap"
	"gainsay/events/eventlog"
	"gainsay/internal/base/badinput"
)

const defaultEvery = 5 * time.Second

var (
	wakeDurations = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "gainsay_wake_duration_seconds", Help: "Time that a service took to catch up with one session.",
		Buckets: prometheus.ExponentialBuckets(0.0005, 4, 9),
	}, []string{"service"})
	wakeFailures = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "gainsay_wake_failures_total", Help: "Wakes that failed even when retried.",
	}, []string{"service"})
	parkedSessions = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "gainsay_parked_sessions", Help: "Sessions that this process has parked.",
	}, []string{"service"})
)

// Service is what [Run] keeps awake.
type Service struct {
	Name string
	// Session limits the service to one session. Empty means every session that has been started.
	Session string
	// WakeOn lists the payloads that wake it, as nil pointers. Empty means every type.
	WakeOn []events.Payload
	// Every is how often it also wakes with no event. Zero means five seconds.
	Every time.Duration
	// Logger reports retries and parked sessions. It may be nil.
	Logger *slog.Logger
	// Reconcile derives work from the log. It is called at the start and after
	// each wake, and wakes that arrive meanwhile become one. Calls for different
	// sessions may overlap; calls for one session never do. It must not block for long.
	Reconcile func(ctx context.Context, session string) error
	// Forget drops the service's state for a session, before a parked one is retried.
	// Without it, a session that was parked by a panic stays parked until a restart.
	Forget func(session string)
}

// Run serves s until ctx ends, and returns nil once no Reconcile is running.
// Conflicts and other errors are retried for a few seconds, and one that persists
// ends the service and is returned. Damage, a full disk, bad input, a failed
// assertion and a panic are not retried.
//
// A service for every session does not end when one session fails. It parks that
// session, which shows it to operators, and retries it later. It ends only when the
// log as a whole cannot be used.
func Run(ctx context.Context, log *eventlog.Log, s Service) (err error) {
	defer func() { err = errors.Wrapf(err, "running the %s", s.Name) }()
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
		logger = logger.With("service", s.Name) // In `gainsay run`, all of the services share one logger.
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

// retryConflicts retries quickly and logs nothing, because a conflict only means that another writer was first.
var retryConflicts = retry(middleware.Retry{
	MaxRetries: 50, InitialInterval: time.Millisecond, MaxInterval: 50 * time.Millisecond,
}, func(err error) bool { return errors.Is(err, eventlog.ErrConflict) })

func retryFailures(logger *slog.Logger) message.HandlerMiddleware {
	return retry(middleware.Retry{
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

func retry(policy middleware.Retry, when func(error) bool) message.HandlerMiddleware {
	policy.Multiplier, policy.RandomizationFactor = 2, 0.5
	policy.ShouldRetry = func(p middleware.RetryParams) bool { return when(p.Err) }
	return policy.Middleware
}

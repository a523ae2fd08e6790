package eventlog

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"
)

// A process that runs a session by itself listens on this subject, followed by the session's id. The server forgets a
// subscription as soon as its process exits or is killed, so nothing has to expire or be cleaned up.
const attendPrefix = "gainsay-attended."

// attendTimeout is how long a process may take to answer. One that listens and is slower still counts as present.
const attendTimeout = time.Second

// Attend tells whoever asks that this process is running a session, until leave is called.
// holdUp says what the process is waiting for, and returns "" while it is not.
func (l *Log) Attend(session string, holdUp func() string) (leave func(), err error) {
	if err := checkName("session", session); err != nil {
		return nil, err
	}
	sub, err := l.nc.Subscribe(attendPrefix+session, func(m *nats.Msg) {
		_ = m.Respond([]byte(holdUp())) // Without an answer, the process still counts as present.
	})
	if err != nil {
		return nil, errors.Wrap(err, "announcing the run")
	}
	return func() { _ = sub.Unsubscribe() }, nil // It fails only on a closed connection.
}

// Attended reports whether some process has called [Log.Attend] for a session, and what that process is waiting for.
// Nothing can write to the store of a snapshot, and a log with credentials is run by a fleet, so neither has such a process.
func (l *Log) Attended(ctx context.Context, session string) (present bool, holdUp string) {
	if l.snapshot != nil || l.config.Identity != nil || checkName("session", session) != nil {
		return false, ""
	}
	ctx, cancel := context.WithTimeout(ctx, attendTimeout)
	defer cancel()
	answer, err := l.nc.RequestWithContext(ctx, attendPrefix+session, nil)
	if err != nil {
		return !errors.Is(err, nats.ErrNoResponders), ""
	}
	return true, string(answer.Data)
}

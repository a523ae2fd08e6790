package launcher

import (
	"cmp"
	"context"
	"time"

	"gainsay/events"
	"gainsay/internal/accuracy/ask"
)

// errGone means that a server has died.
var errGone = ask.ErrGone

// server is the lifetime of a model server, whoever starts it. It knows nothing of
// the [work] that is done against it.
type server interface {
	// start records trial.started and starts the server. The context that it returns
	// ends with ctx, or when the server is seen to die. After an error, nothing is running.
	start(ctx context.Context) (context.Context, error)
	// awaitReady waits until the server generates tokens, and records trial.ready.
	awaitReady(ctx context.Context) (*endpoint, error)
	// checkAlive tells a server that fails some requests from a dead one, for which it returns an error.
	checkAlive(ctx context.Context) error
	// stop ends the server and cleans up. It is given the error that ended the trial,
	// if any, and returns a better one where the server's output or exit status explains it.
	stop(ctx context.Context, err error) error
}

// useServer starts a server, does the work against it, and stops it.
func useServer(ctx context.Context, s server, w *work) error {
	running, err := s.start(ctx)
	if err != nil {
		return err
	}
	e, err := s.awaitReady(running)
	if err == nil {
		err = w.run(running, e, s.checkAlive)
	}
	return s.stop(ctx, err)
}

// readyTimeout has a default only for a plan that reached the log without being resolved.
func readyTimeout(plan *events.Plan) time.Duration {
	return cmp.Or(plan.Server.ReadyTimeout, 15*time.Minute)
}

// sleep waits for d, and returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

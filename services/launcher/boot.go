package launcher

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/load/openai"
	"gainsay/internal/machine/proc"
)

// How long a refusal must last before waiting is pointless. A missing route
// counts only once the server lists a model, as it may just be loading one.
const (
	keyPatience   = 2 * time.Second
	routePatience = 30 * time.Second
)

// leastTry is the time that one try at a first token has, however young the trial is.
const leastTry = 30 * time.Second

// boot waits until the server has generated a token.
func (s *server) boot(ctx context.Context) error {
	s.launchWords = slices.Concat(s.Launch.Argv, s.Launch.EnvArgs)
	booting, cancel := context.WithTimeout(ctx, s.readyLimit())
	defer cancel()
	last := errors.Newf("nothing listens on %s", proc.Address(s.port))
	var sameSince time.Time
	for ok := true; ok; ok = s.pause(booting, 500*time.Millisecond) {
		if !proc.Listening(s.port) {
			continue
		}
		if s.Intruder(s.port) {
			return s.intruded()
		}
		err := s.try(booting, &s.endpoint)
		if err == nil {
			return nil
		}
		if booting.Err() != nil && s.listened {
			break // The answer before this one says more.
		}
		if openai.Status(err) != openai.Status(last) {
			sameSince = time.Now()
		}
		last, s.listened = err, true
		if final := s.finalRefusal(err); final != nil {
			return final
		}
		lasted := time.Since(sameSince)
		if openai.KeyRefused(err) && lasted > keyPatience || openai.RouteMissing(err) && s.listed && lasted > routePatience {
			return failf(events.NotReady, "the server refuses to generate: %s", explain(last))
		}
	}
	return s.notReady(last)
}

// pause waits between two tries, and reports whether ctx lasted. A twentieth of the time so far is the most that it can add to the boot.
func (t *trial) pause(ctx context.Context, longest time.Duration) bool {
	return sleep(ctx, min(max(time.Since(t.began)/20, 5*time.Millisecond), longest))
}

// notReady is the failure of a boot that ran out of time, given its last try's error.
func (t *trial) notReady(last error) error {
	happened := "the server was not ready within " + t.readyLimit().String() + " (" + explain(last) + ")"
	return failf(events.NotReady, "%s", withLastLines(happened, t.output.text()...))
}

// finalRefusal returns the failure of a server that loads its model on request and
// could not. Such a server lives on, so nothing else would end the wait.
func (s *server) finalRefusal(err error) error {
	status := openai.Status(err)
	refused := status >= http.StatusBadRequest && status != http.StatusServiceUnavailable || badinput.Is(err)
	if !s.kind.LoadsOnRequest || !refused {
		return nil
	}
	// A launch script may still be fetching the model, unless the server says that a load failed.
	if !s.kind.Spelling.Runs(s.Launch.Argv) && s.kind.Diagnose(err.Error()) == nil {
		return nil
	}
	if badinput.Is(err) {
		return failf(events.BadArgument, "%s", explain(err))
	}
	if found := s.kind.Diagnose(strings.Join(append(s.output.text(), err.Error()), "\n")); found != nil {
		return (*failure)(found)
	}
	return failf(events.NotReady, "the server refuses to generate: %s", explain(err))
}

// try asks a booting server for one token.
func (t *trial) try(ctx context.Context, e *endpoint) error {
	if e.kind.LoadsOnRequest {
		return e.generate(ctx) // Giving up on the request would abort the load.
	}
	// A first token may need kernels compiled, but a request that a booting server
	// swallowed must not use up all the time.
	ctx, cancel := context.WithTimeout(ctx, max(leastTry, time.Since(t.began)))
	defer cancel()
	if e.unhealthy(ctx) {
		return errors.Newf("%s answers %d", e.kind.HealthPath, http.StatusServiceUnavailable)
	}
	return e.generate(ctx)
}

func explain(err error) string {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "it accepts connections and does not answer"
	case badinput.Is(err):
		return err.Error() + ". " + errors.FlattenHints(err)
	case openai.KeyRefused(err):
		return err.Error() + "; " + keyAdvice
	case openai.RouteMissing(err):
		return err.Error() + "; " + routeAdvice
	}
	return err.Error()
}

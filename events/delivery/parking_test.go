package delivery

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
)

// badSession returns the gate's bulletin about the session "bad", which is zero when there is none.
func badSession(t *testing.T, log *eventlog.Log) (p Parked) {
	if text := testenv.Must(log.Bulletins(t.Context(), "gate", ParkedKind))["bad"]; text != nil {
		testenv.Check(t, json.Unmarshal(text, &p))
	}
	return p
}

func TestAFailingSessionIsParkedBlocksNoOtherAndIsTriedAgain(t *testing.T) {
	for name, fail := range map[string]func() error{
		"damage":  func() error { return errors.Wrap(eventlog.ErrDamaged, "boom") },
		"a panic": func() error { panic("boom") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			log := storetest.Open(t).Log()
			var mended, forgotten atomic.Bool
			served := make(chan struct{}, 1)
			add(t, log, "bad", &events.SessionStarted{})
			start(t, log, Service{
				Name: "gate", Every: 50 * time.Millisecond, Forget: func(string) { forgotten.Store(mended.Load()) },
				Reconcile: func(_ context.Context, session string) error {
					if session == "good" {
						Signal(served)
					} else if !forgotten.Load() {
						return fail()
					}
					return nil
				},
			})
			testenv.Eventually(t, "the session to be parked", func() bool { return badSession(t, log).Failures > 0 })
			p := badSession(t, log)
			if p.Service != "gate" || p.Session != "bad" {
				t.Errorf("parked by %q: %q, want by gate: bad", p.Service, p.Session)
			}
			if !strings.Contains(p.Reason, "boom") || strings.Contains(p.Reason, "goroutine") {
				t.Errorf("the reason is %q, want boom with no stack", p.Reason)
			}
			add(t, log, "good", &events.SessionStarted{})
			receive(t, served)
			mended.Store(true)
			testenv.Eventually(t, "the session to be unparked", func() bool { return badSession(t, log) == Parked{} })
		})
	}
}

func TestAServiceThatCannotForgetIsNotCalledAgainAfterAPanic(t *testing.T) {
	t.Parallel()
	log := storetest.Open(t).Log()
	add(t, log, "bad", &events.SessionStarted{})
	var calls atomic.Int32
	start(t, log, Service{Name: "gate", Every: 10 * time.Millisecond, Reconcile: func(context.Context, string) error {
		calls.Add(1)
		panic("boom")
	}})
	testenv.Eventually(t, "the first backoff to end", func() bool { return badSession(t, log).Failures > 1 })
	if waited := time.Since(badSession(t, log).Since); waited < firstBackoff {
		t.Errorf("the second failure came after %s, want at least %s", waited, firstBackoff)
	}
	if got := calls.Load(); got != 1 {
		t.Errorf("Reconcile was called %d times, want 1", got)
	}
}

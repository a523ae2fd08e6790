package delivery

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/fleet"
	"gainsay/internal/storetest"
)

func TestAFailingSessionIsParkedBlocksNoOtherAndIsTriedAgain(t *testing.T) {
	for name, fail := range map[string]func() error{
		"damage":  func() error { return errors.Wrap(eventlog.ErrDamaged, "boom") },
		"a panic": func() error { panic("boom") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			log := storetest.Open(t).Log()
			parked := func(n int) []fleet.Parked {
				for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
					s, err := fleet.Read(t.Context(), log)
					if err != nil || time.Now().After(deadline) {
						t.Fatalf("waiting for %d parked: %+v, %v", n, s, err)
					}
					if len(s.Parked) == n {
						return s.Parked
					}
				}
			}
			var mended, forgotten atomic.Bool
			served := make(chan struct{}, 1)
			add(t, log, "bad", &events.SessionStarted{})
			start(t, log, Service{
				Name: "gate", Every: 50 * time.Millisecond, Forget: func(string) { forgotten.Store(mended.Load()) },
				Reconcile: func(_ context.Context, session string) error {
					if session == "good" {
						signal(served)
					} else if !forgotten.Load() {
						return fail()
					}
					return nil
				},
			})
			if p := parked(1)[0]; p.Session != "bad" || p.Service != "gate" || !strings.Contains(p.Reason, "boom") || strings.Contains(p.Reason, "goroutine") {
				t.Errorf("parked: %+v", p)
			}
			add(t, log, "good", &events.SessionStarted{})
			receive(t, served)
			mended.Store(true)
			parked(0)
		})
	}
}

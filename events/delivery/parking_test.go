package delivery

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/fleet"
)

func TestAFailingSessionIsParkedBlocksNoOtherAndIsTriedAgain(t *testing.T) {
	for name, fail := range map[string]func() error{
		"damage":  func() error { return errors.Wrap(eventlog.ErrDamaged, "boom") },
		"a panic": func() error { panic("boom") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			log := storetest.Open(t).Log()
			parked := func(n int) (all []fleet.Parked) {
				testenv.Eventually(t, fmt.Sprint(n, " parked"), func() bool {
					all = testenv.Must(fleet.Read(t.Context(), log)).Parked
					return len(all) == n
				})
				return all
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

package gate

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/delivery/tap"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
)

func TestLaterRulesAreRefusedAtOnceAndNothingIsDecided(t *testing.T) {
	log := storetest.Open(t).Log()
	started := &events.SessionStarted{Plan: decidetest.Plan(), Rules: events.RulesVersion + 1}
	testenv.Must(log.Append(t.Context(), events.Control("s"), nil, events.Draft{Data: started}))
	var tries atomic.Int32
	counting := tap.With(t.Context(), func(next message.HandlerFunc) message.HandlerFunc {
		return func(msg *message.Message) ([]*message.Message, error) {
			if msg.Context().Err() == nil {
				tries.Add(1)
			}
			return next(msg)
		}
	})

	err := Run(counting, log, Config{Session: "s"})
	switch {
	case !badinput.Is(err):
		t.Error("badinput.Is(err) is false")
	case !strings.Contains(err.Error(), "decision rules"):
		t.Errorf("err.Error() is %q, want it to hold %q", err.Error(), "decision rules")
	case !strings.Contains(errors.FlattenHints(err), "Upgrade"):
		t.Errorf("errors.FlattenHints(err) is %q, want it to hold %q", errors.FlattenHints(err), "Upgrade")
	}
	if n := tries.Load(); n != 1 {
		t.Errorf("it tried %d times", n)
	}
	if head := testenv.Must(log.Head(t.Context(), events.Decisions("s"))); head != nil {
		t.Errorf("it decided %s", head.Raw)
	}
}

func TestALeaseRunsFromTheLastSignOfLifeOnTheGatesOwnClock(t *testing.T) {
	var s follower
	played := decidetest.Session{OnEvent: func(e *events.Event) { testenv.Check(t, s.state.Apply(e)) }}
	played.Start(decidetest.Plan())
	played.Decide()
	chain, now := events.Attempt("s", s.state.Open().Request.Data.Attempt), time.Unix(1e9, 0)
	expectAfter := func(wait time.Duration, revocations int, why string) {
		t.Helper()
		now = now.Add(wait)
		if got := len(s.expireLeases(now)); got != revocations {
			t.Errorf("%s: %d revocations, want %d", why, got, revocations)
		}
	}

	expectAfter(0, 0, "requested")
	expectAfter(time.Hour, 0, "unclaimed for an hour")
	played.Append(chain, &events.AttemptClaimed{Lease: time.Minute})
	expectAfter(time.Hour, 0, "a claim that is seen late")
	expectAfter(time.Minute, 0, "silent for exactly the lease")
	played.Append(chain, &events.LeaseRenewed{})
	expectAfter(time.Minute, 0, "renewed")
	expectAfter(time.Minute+time.Second, 1, "silent for longer")
}

package delivery

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
	"github.com/cockroachdb/errors"
	"go.uber.org/goleak"

	"gainsay/events"
	"gainsay/events/delivery/tap"
	"gainsay/events/eventlog"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// never keeps the timer from hiding a wake that did not come.
const never = time.Hour

func start(t testing.TB, log *eventlog.Log, s Service, inner ...message.HandlerMiddleware) {
	done := make(chan error, 1)
	go func() { done <- Run(tap.With(t.Context(), inner...), log, s) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Errorf("%+v", err)
		}
	})
}

func receive[T any](t testing.TB, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(30 * time.Second):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

// add appends to a session's control chain.
func add(t testing.TB, log *eventlog.Log, session string, payload events.Payload) {
	t.Helper()
	head, err := log.Head(t.Context(), events.Control(session))
	if err == nil {
		_, err = log.Append(t.Context(), events.Control(session), head, events.Draft{Data: payload})
	}
	if err != nil {
		t.Fatal(err)
	}
}

// follower sends the index of each event of session s as it reads it.
func follower(log *eventlog.Log, read chan<- int) Service {
	reader := log.Reader(eventlog.Filter{Session: "s"})
	return Service{Name: "follower", Session: "s", Every: never, Reconcile: func(ctx context.Context, _ string) error {
		return reader.Read(ctx, func(e *events.Event) error {
			read <- e.Index
			return nil
		})
	}}
}

func TestEachEventIsReadableAtItsWakeThroughATakeover(t *testing.T) {
	dir := t.TempDir()
	holder := storetest.OpenDir(t, dir)
	log, writer := storetest.OpenDir(t, dir).Log(), storetest.OpenDir(t, dir).Log()
	read := make(chan int, 1)
	start(t, log, follower(log, read))
	for i := range 60 {
		if i == 30 {
			if err := holder.Close(); err != nil {
				t.Fatal(err)
			}
		}
		add(t, writer, "s", &events.StopRequested{})
		if got := receive(t, read); got != i {
			t.Fatalf("read event %d, want %d", got, i)
		}
	}
}

func TestWakesCoalesceAndOnlyChosenTypesWake(t *testing.T) {
	log := storetest.Open(t).Log()
	add(t, log, "busy", &events.SessionStarted{})
	woken, release := make(chan string, 100), make(chan struct{})
	start(t, log, Service{Name: "x", Every: never, WakeOn: []events.Payload{(*events.StopRequested)(nil)},
		Reconcile: func(ctx context.Context, session string) error {
			woken <- session
			if session == "busy" {
				select {
				case <-release:
				case <-ctx.Done():
				}
			}
			return nil
		}})
	expect := func(want string) {
		t.Helper()
		if got := receive(t, woken); got != want {
			t.Fatalf("%s was woken, want %s", got, want)
		}
	}
	expect("busy") // at the start
	for range 20 {
		add(t, log, "busy", &events.StopRequested{})
	}
	add(t, log, "ignored", &events.SessionWithdrawn{})
	// Notices keep their order, so this wake shows that those above have arrived.
	add(t, log, "other", &events.StopRequested{})
	expect("other")
	release <- struct{}{}
	expect("busy")
	release <- struct{}{}
	add(t, log, "last", &events.StopRequested{})
	expect("last")
}

func TestTheTimerWakesAQuietSession(t *testing.T) {
	woken := make(chan struct{}, 1)
	start(t, storetest.Open(t).Log(), Service{Name: "x", Session: "s", Every: time.Millisecond, Reconcile: func(context.Context, string) error {
		Signal(woken)
		return nil
	}})
	for range 5 {
		receive(t, woken)
	}
}

func TestDuplicateDeliveriesToRivalServicesDuplicateNoFact(t *testing.T) {
	const requests = 25
	log := storetest.Open(t).Log()
	caughtUp := make(chan struct{}, 1)
	for range 3 {
		reader := log.Reader(eventlog.Filter{Session: "s"})
		var asked []events.Ref
		var head *events.Event
		// Each service answers the first request that has no answer.
		start(t, log, Service{Name: "answerer", Session: "s", Every: never, Reconcile: func(ctx context.Context, session string) error {
			err := reader.Read(ctx, func(e *events.Event) error {
				if e.Chain.Writer == events.Gate {
					head, asked = e, asked[1:]
				} else {
					asked = append(asked, e.Ref())
				}
				return nil
			})
			if head != nil && head.Index >= requests-1 {
				Signal(caughtUp)
			}
			if err == nil && len(asked) > 0 {
				_, err = log.Append(ctx, events.Decisions(session), head, events.Draft{Data: &events.NoteRecorded{}, Causes: asked[:1]})
			}
			return err
		}}, middleware.Duplicator)
	}
	for range requests {
		add(t, log, "s", &events.StopRequested{})
	}
	receive(t, caughtUp)
	answered := map[events.Ref]int{}
	answers := 0
	err := log.Reader(eventlog.Filter{Writer: events.Gate}).Read(t.Context(), func(e *events.Event) error {
		answered[e.Causes[0]]++
		answers++
		return nil
	})
	if err != nil || answers != requests || len(answered) != requests {
		t.Errorf("%d answers to %d of %d requests: %v", answers, len(answered), requests, err)
	}
}

func TestErrorsAreRetriedUnlessRetryingCannotHelp(t *testing.T) {
	log := storetest.Open(t).Log()
	errDone := badinput.Errorf("", "done")
	for name, c := range map[string]struct {
		fail      func() error
		times     int32
		wantCalls int32
		want      string
	}{
		"a run of conflicts": {func() error { return errors.Wrap(eventlog.ErrConflict, "x") }, 12, 13, "done"},
		"a passing error":    {func() error { return errors.New("flaky") }, 2, 3, "done"},
		"a lasting error":    {func() error { return errors.New("disk full") }, 1000, 7, "running the x: session s: disk full"},
		"damage":             {func() error { return errors.Wrap(eventlog.ErrDamaged, "x") }, 1000, 1, "damaged"},
		"a failed assertion": {func() error { return errors.AssertionFailedf("a bug") }, 1000, 1, "a bug"},
		"a panic":            {func() error { panic("boom") }, 1000, 1, "boom"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int32
			err := Run(t.Context(), log, Service{Name: "x", Session: "s", Every: never, Reconcile: func(context.Context, string) error {
				if calls.Add(1) <= c.times {
					return c.fail()
				}
				return errDone
			}})
			if err == nil || !strings.Contains(err.Error(), c.want) || calls.Load() != c.wantCalls {
				t.Errorf("got %v after %d calls, want %q after %d", err, calls.Load(), c.want, c.wantCalls)
			}
		})
	}
}

func TestRunWaitsForReconcileBeforeItReturns(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	log := storetest.Open(t).Log()
	var finished atomic.Bool
	s := Service{Name: "x", Session: "s", Reconcile: func(ctx context.Context, _ string) error {
		cancel()
		<-ctx.Done()
		time.Sleep(20 * time.Millisecond)
		finished.Store(true)
		return ctx.Err()
	}}
	if err := Run(ctx, log, s); err != nil || !finished.Load() {
		t.Errorf("got %v, with Reconcile finished: %t", err, finished.Load())
	}
	if err := Run(ctx, log, s); err != nil {
		t.Errorf("with a context that has ended: got %v", err)
	}
}

func TestRunRefusesABadServiceOrAClosedStore(t *testing.T) {
	s := storetest.Open(t)
	idle := func(context.Context, string) error { return nil }
	if err := Run(t.Context(), s.Log(), Service{WakeOn: []events.Payload{events.StopRequested{}}, Reconcile: idle}); !errors.HasAssertionFailure(err) {
		t.Errorf("a payload that is no pointer: got %v", err)
	}
	if err := Run(t.Context(), s.Log(), Service{Session: "a.b", Reconcile: idle}); !badinput.Is(err) {
		t.Errorf("a bad session name: got %v", err)
	}
	err := Run(t.Context(), s.Log(), Service{Session: "s", Reconcile: func(context.Context, string) error { return s.Close() }})
	if err == nil || !strings.Contains(err.Error(), "closed") {
		t.Errorf("a closed store: got %v", err)
	}
}

// BenchmarkWake reports the median time from an append's return to a service having read the event.
func BenchmarkWake(b *testing.B) {
	log := storetest.Open(b).Log()
	read := make(chan int, 1)
	start(b, log, follower(log, read))
	var waits []time.Duration
	for b.Loop() {
		add(b, log, "s", &events.StopRequested{})
		appended := time.Now()
		<-read
		waits = append(waits, time.Since(appended))
	}
	slices.Sort(waits)
	b.ReportMetric(float64(waits[len(waits)/2].Microseconds()), "µs/wake")
}

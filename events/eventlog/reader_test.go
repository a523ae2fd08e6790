package eventlog_test

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
)

// checkCounting expects the notes 0 to n-1, each once and in order.
func checkCounting(t testing.TB, read []*events.Event, n int) {
	t.Helper()
	if len(read) != n {
		t.Fatalf("read %d events, want %d", len(read), n)
	}
	for i, e := range read {
		if e.Data.(*events.NoteRecorded).Text != strconv.Itoa(i) {
			t.Fatalf("event %d is %s", i, e.Raw)
		}
	}
}

func TestAFilterSelectsWholeChainsInLogOrder(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	for _, session := range []string{"b", "a"} {
		testenv.Must(r.Append(ctx, events.Control(session), nil, events.Draft{Data: &events.StopRequested{}}))
		for _, attempt := range []string{"1", "2"} {
			testenv.Must(r.Append(ctx, events.Attempt(session, attempt), nil, events.Draft{Data: &events.LeaseRenewed{}}))
		}
	}
	for filter, want := range map[eventlog.Filter]string{
		{}:                        "b/control b/1 b/2 a/control a/1 a/2",
		{Session: "a"}:            "a/control a/1 a/2",
		{Writer: events.Operator}: "b/control a/control",
		{Chain: "2"}:              "b/2 a/2",
		{Session: "b", Writer: events.Launcher, Chain: "1"}: "b/1",
		{Session: "c"}: "",
	} {
		var got []string
		for _, e := range testenv.Must(readAll(t, r.Reader(filter))) {
			got = append(got, e.Chain.Session+"/"+e.Chain.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v: got %v, want %s", filter, got, want)
		}
	}
	if got := testenv.Must(r.Sessions(ctx)); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("the sessions are %v", got)
	}
}

func TestReadSkipsAndRepeatsNothingAcrossFailuresAndReconnects(t *testing.T) {
	const n = 5000 // several pages
	r, ctx := newRig(t), t.Context()
	var head *events.Event
	for i := 0; i < n; i += 1000 {
		head = last(testenv.Must(r.Append(ctx, chain, head, notes(i, 1000)...)))
	}
	reader, refused := r.Reader(eventlog.Filter{}), map[int]bool{}
	errBusy := errors.New("busy")
	var read []*events.Event
	take := func(e *events.Event) error {
		if e.Index%2400 == 0 && !refused[e.Index] {
			refused[e.Index] = true
			return errBusy
		}
		if e.Index%1000 == 0 {
			r.cutAfter.Store(new("DIRECT.GET"))
		}
		read = append(read, e)
		return nil
	}
	for range 3 {
		if err := reader.Read(ctx, take); !errors.Is(err, errBusy) {
			t.Fatalf("got %v, want the callback's error", err)
		}
	}
	if err := reader.Read(ctx, take); err != nil {
		t.Fatal(err)
	}
	read = append(read, testenv.Must(readAll(t, reader))...)
	testenv.Must(r.Append(ctx, chain, head, notes(n, 1)...))
	checkCounting(t, append(read, testenv.Must(readAll(t, reader))...), n+1)
}

func TestABrokenChainIsNamedAndStopsOnlyItsSession(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	for session, c := range map[string]struct {
		change func(next *events.Event)
		want   string
	}{
		"gap":       {func(e *events.Event) { e.Index++ }, "has event 3 where event 2 belongs"},
		"repeat":    {func(e *events.Event) { e.Index-- }, "has event 1 where event 2 belongs"},
		"hash":      {func(e *events.Event) { e.Prev = strings.Repeat("0", 64) }, "breaks at event 2"},
		"misplaced": {func(e *events.Event) { e.Chain.Session = "elsewhere" }, "holds an event of gainsay.elsewhere"},
		"garbage":   {func(e *events.Event) { e.ID = "" }, "is not an event"},
	} {
		chain := events.Decisions(session)
		head := last(testenv.Must(r.Append(ctx, chain, nil, notes(0, 2)...)))
		next := &events.Event{ID: "x", Chain: chain, Index: 2, Prev: head.Hash, Data: &events.NoteRecorded{}}
		c.change(next)
		if err := next.Seal(); err != nil {
			t.Fatal(err)
		}
		testenv.Must(r.js.Publish(ctx, chain.Subject(), next.Raw))

		reader := r.Reader(eventlog.Filter{Session: session})
		for range 2 {
			_, err := readAll(t, reader)
			if !errors.Is(err, eventlog.ErrDamaged) {
				t.Fatalf("%s: got %v, want damage", session, err)
			}
			if !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), chain.Subject()) {
				t.Errorf("%s: got %q, want %q and %q in it", session, err, c.want, chain.Subject())
			}
			if errors.FlattenHints(err) == "" {
				t.Errorf("%s: %q has no hint", session, err)
			}
		}
		if _, err := r.Append(ctx, events.Control(session), nil, events.Draft{Data: &events.StopRequested{}}); !errors.Is(err, eventlog.ErrDamaged) {
			t.Errorf("%s: appending on top gave %v", session, err)
		}
	}
	if _, err := r.Append(ctx, events.Decisions("healthy"), nil, notes(0, 1)...); err != nil {
		t.Error(err)
	}
}

func TestAnEventOfALaterVersionIsReadWithoutItsData(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	e := &events.Event{ID: "x", Chain: chain, Data: &events.NoteRecorded{}}
	if err := e.Seal(); err != nil {
		t.Fatal(err)
	}
	testenv.Must(r.js.Publish(ctx, chain.Subject(), bytes.Replace(e.Raw, []byte(".v1"), []byte(".v2"), 1)))
	testenv.Must(r.Append(ctx, chain, testenv.Must(r.Head(ctx, chain)), notes(1, 1)...))
	if read := testenv.Must(readAll(t, r.Reader(eventlog.Filter{}))); len(read) != 2 {
		t.Errorf("read %d events, want 2", len(read))
	} else if read[0].Data != nil {
		t.Errorf("the later version's data is %v, want none", read[0].Data)
	}
}

func TestTheStreamsRefuseDeletesAndPurges(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	testenv.Must(r.Append(ctx, chain, nil, notes(0, 1)...))
	testenv.Must(r.PutBlob(ctx, strings.NewReader("x")))
	for _, name := range []string{"GAINSAY", "OBJ_GAINSAY"} {
		stream := testenv.Must(r.js.Stream(ctx, name))
		if stream.Purge(ctx) == nil {
			t.Errorf("%s allowed a purge", name)
		}
		if stream.DeleteMsg(ctx, 1) == nil {
			t.Errorf("%s allowed a delete", name)
		}
	}
}

func TestOpenRefusesAStreamThatCouldLoseEvents(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	for want, change := range map[string]func(*jetstream.StreamConfig){
		"no max_age":           func(c *jetstream.StreamConfig) { c.MaxAge = 1e15 },
		"max_msgs_per_subject": func(c *jetstream.StreamConfig) { c.MaxMsgsPerSubject = 5 },
		"discard: new":         func(c *jetstream.StreamConfig) { c.MaxMsgs, c.Discard = 5, jetstream.DiscardOld },
		"allow_atomic":         func(c *jetstream.StreamConfig) { c.AllowAtomicPublish = false },
		"republish":            func(c *jetstream.StreamConfig) { c.RePublish = nil },
		"has format 2":         func(c *jetstream.StreamConfig) { c.Metadata["gainsay.format"] = "2" },
		"not made by Gainsay":  func(c *jetstream.StreamConfig) { c.Metadata = nil },
	} {
		original := testenv.Must(r.js.Stream(ctx, "GAINSAY")).CachedInfo().Config
		changed := testenv.Must(r.js.Stream(ctx, "GAINSAY")).CachedInfo().Config
		change(&changed)
		testenv.Must(r.js.UpdateStream(ctx, changed))
		if _, err := r.open(t); !badinput.Is(err) || !strings.Contains(err.Error(), want) || errors.FlattenHints(err) == "" {
			t.Errorf("got %v, want %q", err, want)
		}
		testenv.Must(r.js.UpdateStream(ctx, original))
	}
}

func TestWatchReportsEachEventAndEachReconnect(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	notices, done := make(chan eventlog.Notice, 16), make(chan error)
	go func() { done <- r.Watch(ctx, eventlog.Filter{Session: "s"}, func(n eventlog.Notice) { notices <- n }) }()
	expect := func(want eventlog.Notice) {
		t.Helper()
		if got := <-notices; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	expect(eventlog.Notice{})
	testenv.Must(r.Append(ctx, events.Decisions("other"), nil, notes(0, 1)...))
	testenv.Must(r.Append(ctx, chain, nil, notes(0, 2)...))
	for range 2 {
		expect(eventlog.Notice{Session: "s", Type: "gainsay.note.recorded.v1"})
	}
	r.cutAfter.Store(new("MSG.GET"))
	testenv.Must(r.Head(ctx, chain))
	expect(eventlog.Notice{})
	cancel()
	if err := <-done; err != nil {
		t.Error(err)
	}
}

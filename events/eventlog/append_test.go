package eventlog_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/schematest"
	"gainsay/internal/dev/testenv"
)

var chain = events.Decisions("s")

func TestAppendedEventsAreChainedAndReadBackTheSame(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	if head := testenv.Must(r.Head(ctx, chain)); head != nil {
		t.Fatalf("an empty chain has the head %v", head)
	}
	all := testenv.Must(r.Append(ctx, chain, nil, notes(0, 1)...))
	drafts := notes(1, 3)
	drafts[1].Causes = []events.Ref{all[0].Ref()}
	all = append(all, testenv.Must(r.Append(ctx, chain, all[0], drafts...))...)

	prev := ""
	for i, e := range all {
		if e.Index != i || e.Prev != prev {
			t.Errorf("got index %d after %q, want %d after %q", e.Index, e.Prev, i, prev)
		}
		if version := uuid.MustParse(e.ID).Version(); version != 7 {
			t.Errorf("event %d has a UUID of version %d, want 7", i, version)
		}
		if err := schematest.Event(e.Raw); err != nil {
			t.Error(err)
		}
		prev = e.Hash
	}
	if diff := cmp.Diff(all, testenv.Must(readAll(t, r.Reader(eventlog.Filter{})))); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(all[3], testenv.Must(r.Head(ctx, chain))); diff != "" {
		t.Error(diff)
	}
}

func TestAStaleWriterConflictsAndStoresNothing(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	first := testenv.Must(r.Append(ctx, chain, nil, notes(0, 1)...))[0]
	rival := testenv.Must(r.open(t))
	testenv.Must(rival.Append(ctx, chain, first, notes(1, 1)...))
	// The first log still has the first event cached as the head, and the rival's cache is current.
	for _, log := range []*eventlog.Log{r.Log, rival} {
		for _, after := range []*events.Event{nil, first} {
			for _, n := range []int{1, 3} {
				if _, err := log.Append(ctx, chain, after, notes(9, n)...); !errors.Is(err, eventlog.ErrConflict) {
					t.Errorf("got %v, want a conflict", err)
				}
			}
		}
	}
	if n := len(testenv.Must(readAll(t, r.Reader(eventlog.Filter{})))); n != 2 {
		t.Errorf("the log has %d events, want 2", n)
	}
}

func TestRacingWritersNeverDuplicateAnIndexAndReadersSeeWholeBatches(t *testing.T) {
	const writers, wins, size = 4, 10, 3
	r, ctx := newRig(t), t.Context()
	var wg sync.WaitGroup
	for range writers {
		log := testenv.Must(r.open(t))
		wg.Go(func() {
			reader, length := log.Reader(eventlog.Filter{}), 0
			var head *events.Event
			for won := 0; won < wins; {
				if read := testenv.Must(readAll(t, reader)); len(read) > 0 {
					head, length = last(read), length+len(read)
				}
				if length%size != 0 {
					t.Errorf("a reader stopped inside a batch, after %d events", length)
				}
				if _, err := log.Append(ctx, chain, head, notes(length, size)...); err == nil {
					won++
				} else if !errors.Is(err, eventlog.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
	checkCounting(t, testenv.Must(readAll(t, r.Reader(eventlog.Filter{}))), writers*wins*size)
}

func TestAnAppendWhoseAnswerIsLostIsStoredOnce(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	var head *events.Event
	length := 0
	for _, c := range []struct {
		cutAfter string
		n        int
	}{{"Gainsay-Type", 1}, {"Nats-Batch-Commit", 5}, {"Gainsay-Type", 1}} {
		r.cutAfter.Store(&c.cutAfter)
		batch, err := r.Append(ctx, chain, head, notes(length, c.n)...)
		if err != nil || r.cutAfter.Load() != nil {
			t.Fatalf("got %v, with the cut pending: %v", err, r.cutAfter.Load())
		}
		head, length = last(batch), length+c.n
	}
	checkCounting(t, testenv.Must(readAll(t, r.Reader(eventlog.Filter{}))), length)
}

func TestAppendRefusesWhatCannotBeStored(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	for _, name := range []string{"", "a.b", "*", ">", "a b", "a\r\nb", "é", "../x", strings.Repeat("x", 129)} {
		for _, c := range []events.Chain{events.Decisions(name), {Session: "s", Writer: events.Gate, Name: name}} {
			_, appendErr := r.Append(ctx, c, nil, notes(0, 1)...)
			_, headErr := r.Head(ctx, c)
			if !badinput.Is(appendErr) || !badinput.Is(headErr) {
				t.Errorf("%q: got %v and %v", c, appendErr, headErr)
			}
		}
		if _, err := readAll(t, r.Reader(eventlog.Filter{Session: name})); name != "" && !badinput.Is(err) {
			t.Errorf("a filter on %q: got %v", name, err)
		}
	}

	huge := events.Draft{Data: &events.NoteRecorded{Text: strings.Repeat("x", 1<<20)}}
	_, err := r.Append(ctx, chain, nil, notes(0, 1)[0], huge)
	if err == nil || !strings.Contains(err.Error(), "over the server's limit") || !strings.Contains(errors.FlattenHints(err), "max_payload") {
		t.Errorf("a huge event: got %v", err)
	}
	if _, err := r.Append(ctx, chain, nil, notes(0, 1001)...); !errors.HasAssertionFailure(err) {
		t.Errorf("a huge batch: got %v", err)
	}
	if _, err := r.Append(ctx, chain, &events.Event{Chain: events.Decisions("other")}, notes(0, 1)...); !errors.HasAssertionFailure(err) {
		t.Errorf("after another chain's event: got %v", err)
	}
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := r.Append(cancelled, chain, nil, notes(0, 1)...); !errors.Is(err, context.Canceled) {
		t.Errorf("after the context ended: got %v", err)
	}
	if read := testenv.Must(readAll(t, r.Reader(eventlog.Filter{}))); len(read) != 0 {
		t.Errorf("%d events were stored", len(read))
	}
}

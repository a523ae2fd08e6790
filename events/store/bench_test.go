package store_test

import (
	"strconv"
	"testing"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
)

func BenchmarkAppend(b *testing.B) {
	for _, n := range []int{1, 100} {
		b.Run("batch="+strconv.Itoa(n), func(b *testing.B) {
			log := storetest.Open(b).Log()
			var head *events.Event
			for b.Loop() {
				head = testenv.Must(extend(b.Context(), log, "s", head, n))
			}
			b.ReportMetric(float64(b.N*n)/b.Elapsed().Seconds(), "events/s")
		})
	}
}

// BenchmarkRead uses a store with a short session followed by a long one.
func BenchmarkRead(b *testing.B) {
	const short, long = 1000, 100_000
	dir := b.TempDir()
	s := storetest.OpenDir(b, dir)
	testenv.Must(extend(b.Context(), s.Log(), "short", nil, short))
	var head *events.Event
	for range long / 1000 {
		head = testenv.Must(extend(b.Context(), s.Log(), "long", head, 1000))
	}
	for _, session := range []string{"long", "short"} {
		b.Run("replay="+session, func(b *testing.B) {
			n := 0
			for b.Loop() {
				n += testenv.Must(count(b, s.Log().Reader(eventlog.Filter{Session: session})))
			}
			b.ReportMetric(float64(n)/b.Elapsed().Seconds(), "events/s")
		})
	}
	b.Run("nothing-new", func(b *testing.B) {
		reader := s.Log().Reader(eventlog.Filter{Session: "short"})
		testenv.Must(count(b, reader))
		for b.Loop() {
			testenv.Must(count(b, reader))
		}
	})
	open := func(dir string) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				testenv.Check(b, openErr(b, store.Options{Dir: dir, Create: true}))
			}
		}
	}
	b.Run("open=attach", open(dir))
	testenv.Check(b, s.Close())
	b.Run("open=full", open(dir))
	b.Run("open=empty", open(b.TempDir()))
}

package eventlog_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/sessionstest"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/sessions"
)

// tuning is a session of six variants, of which three are kept, with 1,000 questions a
// sitting. Each load lasts that many seconds, at 16 replies of 256 tokens a second.
func tuning(name string, seconds int) sessionstest.Script {
	factors := map[string]float64{"a": 1.1, "b": 0.9, "c": 1.05, "d": 1, "e": 1.05, "f": 0.8}
	plan := decidetest.Plan("a", "b", "c", "d", "e", "f")
	plan.Name, plan.Accuracy = name, decidetest.Task(1000)
	random := rand.New(rand.NewPCG(1, 1))
	batch := make([]events.Request, 16)
	for i := range batch {
		batch[i] = events.Request{Index: i, Sent: 12e9, First: new(time.Duration(13e9)), End: 18e9, InputTokens: new(1024), OutputTokens: new(256), WantTokens: new(256)}
		for range 255 {
			batch[i].Gaps = append(batch[i].Gaps, 15*time.Millisecond+time.Duration(random.IntN(1e7)))
		}
	}
	return sessionstest.Script{
		Plan: plan, World: sessionstest.Speeds(4096, factors), Reply: " 220", Requests: slices.Repeat([][]events.Request{batch}, seconds),
	}
}

func timed(work func()) float64 {
	runtime.GC()
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// retained returns the megabytes of heap that a session's view holds on to.
func retained(t testing.TB, log *eventlog.Log, id string) float64 {
	view, err := sessions.Read(t.Context(), log, id)
	testenv.Check(t, err)
	var with, without runtime.MemStats
	// The server's own cache goes in the first collections.
	for range 3 {
		runtime.GC()
	}
	runtime.ReadMemStats(&with)
	runtime.KeepAlive(view)
	runtime.GC()
	runtime.ReadMemStats(&without)
	return (float64(with.HeapAlloc) - float64(without.HeapAlloc)) / 1e6
}

// BenchmarkReplay sets a replay through all projections against fetching the same bytes, turn and turn about.
func BenchmarkReplay(b *testing.B) {
	for _, seconds := range []int{15, 60, 240} {
		b.Run(fmt.Sprintf("load=%ds", seconds), func(b *testing.B) {
			log := storetest.Open(b).Log()
			id := tuning("tuning", seconds).Store(b, log).State.Session
			var ratios, replays []float64
			var count, size int
			for b.Loop() {
				var err error
				alone := timed(func() { count, size, err = log.ReadBytes(b.Context(), id) })
				testenv.Check(b, err)
				replay := timed(func() { _, err = sessions.Read(b.Context(), log, id) })
				testenv.Check(b, err)
				ratios, replays = append(ratios, 100*alone/replay), append(replays, replay)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ratios), "%-of-bytes-alone")
			b.ReportMetric(float64(size)/1e6/median(replays), "replay-MB/s")
			b.ReportMetric(float64(count), "events")
			b.ReportMetric(float64(size)/1e6, "log-MB")
			b.ReportMetric(retained(b, log, id), "view-MB")
		})
	}
}

// crowd adds four sessions of a quarter of a million events each, most of them a lease's renewals.
func crowd(b *testing.B, s *store.Store) {
	renewals := slices.Repeat([]events.Draft{{Data: &events.LeaseRenewed{}}}, 1000)
	for range 4 {
		view := sessionstest.Script{Plan: decidetest.Plan(), World: sessionstest.Speeds(100, nil)}.Store(b, s.Log())
		var head []*events.Event
		for last := (*events.Event)(nil); last == nil || last.Index < 250_000-1; last = head[len(head)-1] {
			var err error
			head, err = s.Log().Append(b.Context(), events.Attempt(view.State.Session, "long"), last, renewals...)
			testenv.Check(b, err)
		}
		sessions.Catalog{StateDir: s.StateDir()}.Remember(view)
	}
}

// BenchmarkBesideAMillionEvents times the work of show and sessions on eight sessions, alone and with
// a million other events in their midst. Each time is taken on a store that has just been started.
func BenchmarkBesideAMillionEvents(b *testing.B) {
	dirs := []string{b.TempDir(), b.TempDir()}
	for crowded, dir := range dirs {
		s := storetest.OpenDir(b, dir)
		for i := range 8 {
			if crowded == 1 && i == 4 {
				crowd(b, s)
			}
			sessions.Catalog{StateDir: s.StateDir()}.Remember(tuning(fmt.Sprint("tuning-", i), 15).Store(b, s.Log()))
		}
		testenv.Check(b, s.Close())
	}
	show := func(b *testing.B, s *store.Store) {
		id, err := sessions.Find(b.Context(), s.Log(), "tuning-3")
		testenv.Check(b, err)
		view, err := sessions.Read(b.Context(), s.Log(), id)
		testenv.Check(b, err)
		view.Session()
	}
	list := func(b *testing.B, s *store.Store) {
		_, err := sessions.Catalog{StateDir: s.StateDir()}.Rows(b.Context(), s.Log(), func(err error) { b.Error(err) })
		testenv.Check(b, err)
	}
	compare := func(name string, command func(*testing.B, *store.Store)) {
		b.Run(name, func(b *testing.B) {
			var times [2][]float64
			for b.Loop() {
				for i, dir := range dirs {
					s, err := store.Open(b.Context(), store.Options{Dir: dir})
					testenv.Check(b, err)
					times[i] = append(times[i], timed(func() { command(b, s) }))
					testenv.Check(b, s.Close())
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(times[1])/median(times[0]), "times-as-long")
			b.ReportMetric(1e3*median(times[0]), "alone-ms")
			b.ReportMetric(1e3*median(times[1]), "beside-ms")
		})
	}
	compare("show", show)
	compare("sessions", list)
	compare("sessions-uncached", func(b *testing.B, s *store.Store) {
		testenv.Check(b, os.RemoveAll(filepath.Join(s.StateDir(), "listings")))
		list(b, s)
	})
}

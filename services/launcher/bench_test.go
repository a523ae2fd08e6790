package launcher_test

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
	"gainsay/services/launcher"
)

// BenchmarkTurnaround keeps requests waiting for a member's slots, and times the gap from
// one attempt's end to the next trial's start. A trial is a script that sleeps, for
// longer where there are more slots, so that about twenty end each second.
func BenchmarkTurnaround(b *testing.B) {
	for _, slots := range []int{1, 16, 200} {
		b.Run(fmt.Sprint(slots, " slots"), func(b *testing.B) {
			var gaps []time.Duration
			attempts, began := max(3*slots, 100), cpuTime()
			for b.Loop() {
				gaps = append(gaps, turnarounds(b, slots, attempts)...)
			}
			slices.Sort(gaps)
			b.ReportMetric(gaps[len(gaps)/2].Seconds()*1e3, "idle-p50-ms")
			b.ReportMetric(gaps[len(gaps)*9/10].Seconds()*1e3, "idle-p90-ms")
			b.ReportMetric((cpuTime()-began).Seconds()*1e3/float64(attempts*b.N), "cpu-ms/attempt")
		})
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	testenv.Must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func turnarounds(b *testing.B, slots, attempts int) (gaps []time.Duration) {
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	s := storetest.Open(b)
	log := s.Log()
	plan := events.Plan{Dir: b.TempDir(), Server: events.Server{ReadyTimeout: time.Minute}, Workload: &events.Workload{}}
	testenv.Must(log.Append(ctx, events.Control("s"), nil, events.Draft{Data: &events.SessionStarted{Plan: plan}}))
	var requests []events.Draft
	for i := range attempts {
		lasts := slots
		if i < slots {
			lasts = i + 1 // The first round sets the slots apart.
		}
		launch := events.Launch{Engine: "script", Argv: []string{"sleep", fmt.Sprint(float64(lasts) / 20)}}
		requests = append(requests, events.Draft{Data: &events.TrialRequested{Attempt: fmt.Sprint("a", i), Trials: []events.Trial{loaded(launch, 1)}}})
	}
	testenv.Must(log.Append(ctx, events.Decisions("s"), nil, requests...))
	done := make(chan error, 1)
	go func() {
		done <- launcher.Run(ctx, log, launcher.Config{StateDir: s.StateDir(), LockDir: lockDir(s), Member: &launcher.Member{Slots: slots, Allow: []string{"sleep"}}})
	}()
	slotOf, freed := map[string]string{}, map[string]time.Time{}
	for reader := log.Reader(eventlog.Filter{Writer: events.Launcher}); attempts > 0 && len(done) == 0; time.Sleep(200 * time.Millisecond) {
		testenv.Check(b, reader.Read(ctx, func(e *events.Event) error {
			switch slot := slotOf[e.Chain.Name]; data := e.Data.(type) {
			case *events.AttemptClaimed:
				slotOf[e.Chain.Name] = data.Slot
			case *events.TrialStarted:
				if at, ok := freed[slot]; ok {
					gaps = append(gaps, e.Time.Sub(at))
				}
			case *events.AttemptEnded:
				freed[slot], attempts = e.Time, attempts-1
			}
			return nil
		}))
	}
	stop()
	testenv.Check(b, <-done)
	return gaps
}

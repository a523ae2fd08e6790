package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/fleet"
	"gainsay/projections/sharedstate"
)

// sleeper is a simulated trial: it sleeps, and reports the speed that its variables set, with 2 % noise.
const sleeper = `#!/bin/sh
sleep "$1"
awk -v seed=$$ 'BEGIN {
  srand(seed); speed = 100
  for (name in ENVIRON) if (name ~ /^GAIN_/) speed *= ENVIRON[name]
  noise = sqrt(-2 * log(1 - rand())) * cos(6.2831853 * rand())
  printf "{\"output_throughput\": %f, \"quality_gate\": {\"passed\": true}}", speed * exp(0.02 * noise)
}' > "$RESULT_DIR/inferencex_result.json"
`

func writeSleeper(b *testing.B) string {
	b.Helper()
	path := filepath.Join(b.TempDir(), "sleeper")
	if err := os.WriteFile(path, []byte(sleeper), 0o700); err != nil {
		b.Fatal(err)
	}
	return path
}

// sleeperPlan has variants of which one in 16 gains 10 %, a quarter lose 10 %, and the rest change nothing.
func sleeperPlan(program string, trial time.Duration, variants int, seed uint64) string {
	var plan strings.Builder
	fmt.Fprintf(&plan, "seed: %d\nserver: {engine: script, command: [%q, '%g']}\nvariants:\n", seed, program, trial.Seconds())
	for i, kind := range rand.New(rand.NewPCG(seed, 0)).Perm(variants) {
		gain := 1.0
		if kind < variants/16 {
			gain = 1.1
		} else if kind >= variants*3/4 {
			gain = 0.9
		}
		fmt.Fprintf(&plan, "  - {name: v%d, extra_envs: {GAIN_%[1]d: '%g'}}\n", i, gain)
	}
	return plan.String()
}

// BenchmarkFleetEightSlots runs the same 32-variant sessions on one slot and on eight, each in a
// fleet of its own, and measures how long the single slot idles between attempts.
func BenchmarkFleetEightSlots(b *testing.B) {
	const sessions = 8
	program := writeSleeper(b)
	begin := func(slots int, seed uint64) func() *sharedstate.State {
		f := startFleet(b.Context(), b, 1, slots, program)
		// A fleet is up before its sessions come.
		for {
			if status, err := fleet.Read(b.Context(), f.log); err != nil {
				b.Fatal(err)
			} else if len(status.Launchers) > 0 {
				break
			}
			time.Sleep(10 * time.Millisecond)
		}
		id := f.submit(sleeperPlan(program, time.Second, 32, seed+1))
		return func() *sharedstate.State { return &f.await(id).State }
	}
	length := func(s *sharedstate.State) time.Duration { return s.Ended.Time.Sub(s.Attempts[0].Claim.Time) }
	took := map[int]time.Duration{}
	var idle []time.Duration
	for b.Loop() {
		// The single slots all run at once, and the wide fleets only two at a time, or launching would use up two cores.
		var single []func() *sharedstate.State
		for seed := range uint64(sessions) {
			single = append(single, begin(1, seed))
		}
		for seed := uint64(0); seed < sessions; seed += 2 {
			for _, wait := range []func() *sharedstate.State{begin(8, seed), begin(8, seed+1)} {
				took[8] += length(wait())
			}
		}
		for _, wait := range single {
			s := wait()
			took[1] += length(s)
			for n := 1; n < len(s.Attempts); n++ {
				last := s.Attempts[n-1].Trials
				idle = append(idle, s.Attempts[n].Trials[0].Started.Time.Sub(last[len(last)-1].Ended.Time))
			}
		}
	}
	slices.Sort(idle)
	b.ReportMetric(float64(took[1])/float64(took[8]), "speed-up")
	b.ReportMetric(idle[len(idle)/2].Seconds()*1000, "idle-p50-ms")
	b.ReportMetric(idle[len(idle)*99/100].Seconds()*1000, "idle-p99-ms")
}

// BenchmarkFleetTwoHundredSlots measures how busy 200 slots are kept by 20 sessions in mid-course.
func BenchmarkFleetTwoHundredSlots(b *testing.B) {
	const slots, trial, settle, window = 200, 5 * time.Second, 20 * time.Second, 40 * time.Second
	program := writeSleeper(b)
	for b.Loop() {
		f := startFleet(b.Context(), b, 1, slots, program)
		var ids []string
		for i := range 20 {
			ids = append(ids, f.submit(sleeperPlan(program, trial, 96, uint64(i+1))))
		}
		from := time.Now().Add(settle)
		time.Sleep(settle + window + 2*trial) // so that every trial in the window has ended
		var busy, least time.Duration = 0, slots * window
		trials := 0
		for _, id := range ids {
			own, n := f.running(id, from, from.Add(window))
			busy, least, trials = busy+own, min(least, own), trials+n
		}
		b.ReportMetric(100*float64(busy)/float64(slots*window), "%-busy")
		b.ReportMetric(100*float64(least)*float64(len(ids))/float64(busy), "%-of-fair-share-at-least")
		b.ReportMetric(float64(trials)/window.Seconds(), "trials/s")
	}
}

// running returns how long a session's trials ran between two times, and how many began there.
func (f *localFleet) running(id string, from, to time.Time) (total time.Duration, began int) {
	started := map[string]time.Time{}
	err := f.log.Reader(eventlog.Filter{Session: id, Writer: events.Launcher}).Read(f.Context(), func(e *events.Event) error {
		switch e.Data.(type) {
		case *events.TrialStarted:
			if started[e.Chain.Name] = e.Time; e.Time.After(from) && e.Time.Before(to) {
				began++
			}
		case *events.TrialEnded:
			if start, ok := started[e.Chain.Name]; ok {
				total += max(0, min(e.Time.Sub(from), to.Sub(from))-max(start.Sub(from), 0))
				delete(started, e.Chain.Name)
			}
		}
		return nil
	})
	if err != nil {
		f.Fatal(err)
	}
	return total, began
}

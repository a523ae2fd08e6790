package decide_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"syscall"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/session/summary"
)

func (s *session) finishOn(t *testing.T, slots int, world decidetest.World) *summary.Document {
	t.Helper()
	if err := s.FinishOn(slots, world); err != nil {
		t.Fatal(err)
	}
	return s.view.Session()
}

// unevenly gives launches boots of different lengths and has hosts fail some, so that they finish out of order.
func unevenly(seed uint64, world decidetest.World) decidetest.World {
	random := rand.New(rand.NewPCG(seed, 0))
	return func(r *events.TrialRequested, trial events.Trial) decidetest.Server {
		server := world(r, trial)
		server.Boot = time.Duration(10+random.IntN(200)) * time.Second
		if random.IntN(10) == 0 {
			server.Failure, server.FailAfter = &events.Failure{Cause: events.GPUOccupied}, 0
		}
		return server
	}
}

func TestMoreSlotsChangeNoVerdict(t *testing.T) {
	// NEEDS-A helps only on top of A, CLASH only without it, and TRAP looks like a KEEP until it answers.
	plan := checked("A", "NEEDS-A", "TRAP", "CLASH", "SAME", "OOM", "B")
	plan.Workload.Requests, plan.Sweep = nil, &events.Sweep{Concurrency: []int{1, 8}}
	e := effects{
		"A":       func(t *truth) { t.speed *= 1.2; t.ttft = 0.5 },
		"NEEDS-A": func(t *truth) { t.speed *= map[bool]float64{true: 1.2, false: 0.8}[t.ttft == 0.5] },
		"CLASH":   func(t *truth) { t.speed *= map[bool]float64{true: 0.8, false: 1.2}[t.ttft == 0.5] },
		"TRAP":    both(faster(1.5), wrongBelow(50)), "OOM": failing(events.OutOfMemory, 0), "B": faster(1.1),
	}
	for seed := range uint64(12) {
		s := start(t, plan)
		doc := s.finishOn(t, 2+int(seed), unevenly(seed, e.world()))
		wantVerdicts(t, doc, "A KEEP gain_proven", "NEEDS-A KEEP gain_proven", "TRAP REVERT accuracy_drop", "CLASH REVERT regressed",
			"SAME REVERT gain_below_threshold", "OOM FAILED out_of_memory", "B KEEP gain_proven")
		wantNear(t, "the headline", doc.Validation.GainPct, 58.4, 1)
		wantProvenOnTheStackJoined(t, s)
		if env := doc.Best.Env; len(env) != 3 || env["NEEDS-A"] == "" {
			t.Errorf("seed %d: the recipe sets %v", seed, env)
		}
		if doc.ChargedS > s.Elapsed().Seconds() {
			t.Errorf("seed %d: charged %.0f s in %.0f s", seed, doc.ChargedS, s.Elapsed().Seconds())
		}
	}
}

// wantProvenOnTheStackJoined checks that each pair that a KEEP cites had the stack before it as its anchor.
func wantProvenOnTheStackJoined(t *testing.T, s *session) {
	t.Helper()
	anchor := s.State.Plan().Server.Baseline
	for _, e := range s.events {
		verdict, ok := e.Data.(*events.VerdictReached)
		if !ok || verdict.Outcome != events.Keep {
			continue
		}
		pairs := 0
		for _, a := range s.State.OfVariant(verdict.Variant) {
			if a.Request.Data.Purpose != events.ForPair || !a.Measured() || !slices.Contains(e.Causes, a.Ended.Ref) {
				continue
			}
			if pairs++; !reflect.DeepEqual(a.Side(events.Anchor).Launch, anchor) {
				t.Errorf("%s was proven against %v, and joined %v", verdict.Variant, a.Side(events.Anchor).Launch.Env, anchor.Env)
			}
		}
		if pairs < verdict.Pairs {
			t.Errorf("%s cites %d pairs and rests on %d", verdict.Variant, pairs, verdict.Pairs)
		}
		anchor = *verdict.Launch
	}
}

func TestHardwareIsPinnedBeforeASecondSlotStarts(t *testing.T) {
	s := start(t, decidetest.Plan("A"))
	s.Append(events.Decisions("s"), &events.CapacityObserved{Slots: 8})
	s.Decide()
	chain := events.Attempt("s", s.State.Open().Request.Data.Attempt)
	if len(s.State.Attempts) != 1 {
		t.Fatalf("%d attempts before any hardware is known", len(s.State.Attempts))
	}
	s.Append(chain, &events.AttemptClaimed{Hardware: "H100"})
	s.Decide()
	if others := s.State.Attempts[1:]; len(others) == 0 || *others[0].Request.Data.Hardware != "H100" {
		t.Fatalf("the other attempts: %+v", others)
	}

	// That kind of host turns out to be broken, so another kind may take the session.
	s.Append(chain, &events.AttemptEnded{Failure: &events.Failure{Cause: events.GPUOccupied}})
	s.Decide()
	if len(s.State.Unsettled) != 1 || s.State.Open().Request.Data.Hardware != nil {
		t.Fatalf("%d attempts are open, the first for %v", len(s.State.Unsettled), s.State.Open().Request.Data.Hardware)
	}
	s.Append(events.Attempt("s", s.State.Open().Request.Data.Attempt), &events.AttemptClaimed{Hardware: "MI300"})
	if s.Decide(); s.State.Hardware.Data.Hardware != "MI300" {
		t.Errorf("pinned to %s", s.State.Hardware.Data.Hardware)
	}
}

func TestPerGPUComparesTP4WithTP8(t *testing.T) {
	plan := decidetest.Plan("TP4")
	plan.Server.Baseline.GPUs, plan.Variants[0].GPUs, plan.Grading.PerGPU = new(8), new(4), true
	var concurrency int
	s := run(t, plan, effects{"TP4": both(faster(0.6), func(t *truth) {
		t.edit = func(l events.Load, _ *events.Metrics) { concurrency = l.Concurrency }
	})})
	wantVerdicts(t, s, "TP4 KEEP gain_proven")
	wantNear(t, "the gain for each GPU", s.Validation.GainPct, 20, 1)
	if concurrency != plan.Workload.Concurrency/2 {
		t.Errorf("half the GPUs got a concurrency of %d", concurrency)
	}
}

// landscape is n variants at 2 % launch noise. The winners gain 10 %, a quarter lose 10 %, and the rest change nothing.
func landscape(n, winners int, seed uint64) (events.Plan, decidetest.World) {
	random := rand.New(rand.NewPCG(seed, 1))
	names, gains := make([]string, n), map[string]float64{}
	for i, kind := range random.Perm(n) {
		names[i] = fmt.Sprintf("V%d", i)
		if kind < winners {
			gains[names[i]] = 0.1
		} else if kind >= n*3/4 {
			gains[names[i]] = -0.1
		}
	}
	plan := checked(names...)
	plan.Seed = int64(seed)
	return plan, func(_ *events.TrialRequested, trial events.Trial) decidetest.Server {
		speed := 0.02 * random.NormFloat64()
		for name := range trial.Launch.Env {
			speed += gains[name]
		}
		return decidetest.Server{
			Measure: func(events.Load) events.Metrics { return decidetest.Throughput(100 * math.Exp(speed)) },
			Answer:  func(int) events.Status { return events.Correct },
		}
	}
}

// BenchmarkEightSlots compares the simulated time of 32-variant sessions on eight slots and on one.
func BenchmarkEightSlots(b *testing.B) {
	for _, winners := range []int{0, 2, 4, 8} {
		b.Run(fmt.Sprint(winners, "-winners"), func(b *testing.B) {
			var elapsed, launches [2]float64
			for b.Loop() {
				for seed := range uint64(50) {
					for i, slots := range []int{1, 8} {
						s := playOn(b, slots, 32, winners, seed, nil)
						elapsed[i], launches[i] = elapsed[i]+s.Elapsed().Seconds(), launches[i]+float64(s.State.Launches)
					}
				}
			}
			b.ReportMetric(elapsed[0]/elapsed[1], "speed-up")
			b.ReportMetric(launches[1]/launches[0], "launches-ratio")
		})
	}
}

func playOn(b *testing.B, slots, variants, winners int, seed uint64, onEvent func(*events.Event)) *decidetest.Session {
	b.Helper()
	plan, world := landscape(variants, winners, seed)
	s := &decidetest.Session{OnEvent: onEvent}
	s.Start(plan)
	if err := s.FinishOn(slots, world); err != nil {
		b.Fatal(err)
	}
	return s
}

// BenchmarkCostPerEvent compares what folding and deciding cost for each event of ten sessions,
// and of one that is ten times as long. It counts CPU time, which other work disturbs less than the clock.
func BenchmarkCostPerEvent(b *testing.B) {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	cost := func(sessions uint64, variants int) float64 {
		n, began := 0, cpu()
		for seed := range sessions {
			playOn(b, 8, variants, 0, seed, func(*events.Event) { n++ })
		}
		return float64(cpu()-began) / float64(n)
	}
	var short, long float64
	for b.Loop() {
		short, long = short+cost(10, 200), long+cost(1, 2000)
	}
	b.ReportMetric(long/short, "long/short")
	b.ReportMetric(long/float64(b.N)/1000, "µs/event")
}

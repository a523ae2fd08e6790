package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/summary"
	"gainsay/internal/sim"
	"gainsay/projections/evidence"
	"gainsay/projections/sharedstate"
)

// The simulator forks a child that ignores SIGTERM, and refuses to boot while an
// earlier child holds the lock, so every launch here also checks that the last one left no process.
func TestKilledAtSeededMomentsAndResumedToTheEnd(t *testing.T) {
	t.Parallel()
	const seed = 20
	random := rand.New(rand.NewPCG(seed, 0))
	u := newUser(t)
	u.simPlan("--child-lock child.lock --child-setsid --answer-delay 10ms", fewItems+`variants:
  - {name: fast, extra_args: --speed 2}
  - {name: wrong, extra_args: --speed 4 --wrong 0.5}
  - {name: slow, extra_args: --speed 0.7}
`)
	var acknowledged []*events.Event
	kills := 0
	for args := []string{"run", "plan.yaml"}; ; args = []string{"resume"} {
		// The moment is a count of the simulators' requests and a pause, so it moves on however slow the machine is.
		moment := u.journalled() + 1 + random.IntN(35)
		p := u.start(args...)
		u.until("the next kill is due", func() bool { return p.ended() || u.journalled() >= moment })
		time.Sleep(time.Duration(random.IntN(250)) * time.Millisecond)
		seen := acknowledged
		if kills%3 == 0 {
			seen = u.events() // what a reader was told while the writer lived
		}
		p.kill()
		acknowledged = u.events()
		if len(acknowledged) < len(seen) || !slices.EqualFunc(seen, acknowledged[:len(seen)], sameEvent) {
			t.Fatalf("seed %d: kill %d lost or changed an acknowledged event", seed, kills)
		}
		if p.ProcessState.Exited() {
			u.wait(p, 0)
			break
		}
		kills++
	}
	t.Logf("killed %d times", kills)
	if kills < 8 {
		t.Errorf("it was killed %d times, want at least 8", kills)
	}
	s := u.session(0, "resume")
	u.wantVerdicts(s, "fast KEEP gain_proven", "wrong REVERT accuracy_drop", "slow REVERT")
	u.wantNothingRanTwice(s, acknowledged)
	u.wantNoServerLeft()
}

func sameEvent(a, b *events.Event) bool { return a.Hash == b.Hash }

// wantNothingRanTwice checks that every screen, pair and answer that finished was used, and so was not run again.
func (u *user) wantNothingRanTwice(s *summary.Document, all []*events.Event) {
	u.Helper()
	var state sharedstate.State
	requests, counts := map[string]*events.TrialRequested{}, map[string]int{}
	for _, e := range all {
		if err := state.Apply(e); err != nil {
			u.Fatal(err)
		}
		switch data := e.Data.(type) {
		case *events.TrialRequested:
			requests[data.Attempt] = data
		case *events.ItemAnswered:
			r, who := requests[e.Chain.Name], "the baseline"
			if r.Variant != nil {
				who = *r.Variant
			}
			counts[fmt.Sprint("answer ", data.Question, " of ", who, " in sitting ", r.Trials[data.Trial].Questions.Sitting)]++
		}
	}
	for _, v := range s.Verdicts {
		pairs := 0
		for _, a := range state.OfVariant(v.Variant) {
			finished := !slices.ContainsFunc(a.Trials, func(t evidence.Trial) bool { return len(t.Measured) == 0 || !t.Measured[0].Metrics.Valid })
			switch {
			case finished && a.Request.Data.Purpose == events.ForScreen:
				counts["the screen of "+v.Variant]++
			case finished:
				pairs++
			}
		}
		if pairs != v.Pairs {
			u.Errorf("%s finished %d pairs, and its verdict rests on %d", v.Variant, pairs, v.Pairs)
		}
	}
	for what, n := range counts {
		if n != 1 {
			u.Errorf("%s finished %d times", what, n)
		}
	}
}

func TestResumeReadsNeitherPlanNorEnvironment(t *testing.T) {
	t.Parallel()
	interactivity := []string{"HYPERLOOM_PERF_METRIC=intvty_v1", "HYPERLOOM_PERF_NOISE_PCT=7", "VLLM_FIRST=1"}
	output := []string{"HYPERLOOM_PERF_METRIC=output", "HYPERLOOM_PERF_NOISE_PCT=3", "VLLM_FIRST=1"}
	for objective, c := range map[string]struct {
		before, after []string
		band          float64
	}{"e2e_norm_intvty_p90": {interactivity, output, 7}, "output_throughput": {output, interactivity, 3}} {
		t.Run(objective, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.simPlan("--effect VLLM_LATER=1:oom --effect VLLM_FIRST=2:oom", fewItems+`variants:
  - {name: a, extra_args: --speed 0.5}
  - {name: b, extra_args: --speed 2}
  - {name: c, extra_args: --speed 1.01}
  - {name: d, extra_args: --speed 1.02}
sweep: {concurrency: [2, 4]}
`)
			own := slices.Clip(u.env)
			u.env = append(own, c.before...)
			p := u.start("run", "plan.yaml")
			u.until("the third variant starts", func() bool { return p.ended() || strings.Contains(u.textOf(journalFile), `"1.01"`) })
			p.kill()
			if err := os.Remove(u.path("plan.yaml")); err != nil {
				t.Fatal(err)
			}
			u.env = append(own, append(c.after, "VLLM_FIRST=2", "VLLM_LATER=1")...)
			if killed := u.session(0, "show"); killed.Status != summary.StatusInterrupted {
				t.Fatalf("the session is %s after the kill", killed.Status)
			}

			s := u.session(0, "resume")
			u.wantVerdicts(s, "a REVERT", "b KEEP", "c REVERT", "d REVERT")
			for _, got := range []string{s.Grading.Objective, *s.Verdicts[3].GradedOn, *s.Validation.GradedOn, s.Sweep.Metric} {
				testenv.Equal(t, "the metric that was graded on", got, objective)
			}
			testenv.Equal(t, "the noise band", *s.Grading.TputGuard.NoisePct, c.band)
			if guarded := s.Sweep.Pairs[0].GuardHolds != nil; guarded != (objective != "output_throughput") {
				t.Errorf("the sweep's guard is reported: %v", guarded)
			}
			u.wantNothingRanTwice(s, u.events())
		})
	}
}

func TestSweepFailuresAreCountedAcrossAResume(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.simPlan("--crash-above 4", "accuracy: off\nbudget: 1h\nvariants: [{name: fast, extra_args: --speed 2}]\nsweep: {concurrency: [8]}")
	// The third launch of the sweeps hangs, so that the kill falls inside the second cycle.
	u.write("server.sh", `#!/bin/sh
if gainsay events | grep -q cycle.started && mkdir hung 2>/dev/null; then exec sleep 600; fi
exec gainsay "$@"
`)
	u.editPlan("command: gainsay", "command: ./server.sh")
	p := u.start("run", "plan.yaml")
	u.until("the second cycle starts", func() bool { _, err := os.Stat(u.path("hung")); return err == nil || p.ended() })
	p.kill()

	s := u.session(1, "resume")
	sweeps := payloads[events.SweepFinished](u.events())
	testenv.Equal(t, "the status", s.Status, events.StatusDegraded)
	testenv.Equal(t, "the stop reason", *s.StopReason, "conc_sweep_failed")
	testenv.Equal(t, "sweeps", len(sweeps), 2)
	testenv.Equal(t, "the gain was validated", s.Validation.GainPct != nil, true)
	u.wantText("the recipe", u.run(0, "recipe").stdout.String(), "--speed 2")
}

func TestCtrlCStopsCleanlyAndStopWindsDown(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.simPlan("--child-lock child.lock", `accuracy: off
variants:
  - {name: fast, extra_args: --speed 2}
  - {name: hangs, extra_args: --never-ready}
`)
	hung := func(n int) func() bool {
		return func() bool { return u.launchesWith("--never-ready") >= n }
	}
	p := u.start("run", "plan.yaml", "--store", "my store")
	u.until("the second variant hangs", hung(1))
	if launches := u.journal(sim.Launch); !u.alive(launches[len(launches)-1].PID) {
		t.Fatal("the test cannot see a server that is running")
	}
	live := u.session(0, "show", "--store", "my store")
	if live.Status != events.StatusRunning || !slices.Equal(live.Pending, []string{"hangs"}) {
		t.Errorf("while it runs, show gives %s with %q pending, want running with hangs", live.Status, live.Pending)
	}
	if err := p.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	resume := "gainsay resume " + live.Session[:13] + " --store 'my store'"
	u.wantText("the message after Ctrl-C", u.wait(p, 130).stderr.String(), resume)
	stopped := u.session(0, "show", "--store", "my store")
	testenv.Equal(t, "the status after Ctrl-C", stopped.Status, summary.StatusInterrupted)
	testenv.Equal(t, "the command to go on", *stopped.Resume, resume)
	u.wantNoServerLeft()

	p = u.start("resume", live.Session[:13], "--store", "my store", "--json")
	u.until("it hangs again", hung(2))
	u.run(0, "stop", "--store", "my store")
	s := u.printed(u.wait(p, 0))
	u.wantVerdicts(s, "fast KEEP", "hangs SKIPPED out_of_budget")
	testenv.Equal(t, "the stop reason", *s.StopReason, "user_stop_requested")
	testenv.Equal(t, "the gain was validated", s.Validation.GainPct != nil, true)
	u.wantNoServerLeft()
}

func TestTwoRunsShareAStoreAndDamageIsReported(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// Both use one lock file, so two servers at once would fail to boot.
	u.simPlan("--child-lock child.lock", "accuracy: off")
	u.write("longer.yaml", u.read("plan.yaml")+"\nvariants: [{name: slow, extra_args: --speed 0.5}]")
	// The first to start holds the store, and is the first to end.
	short := u.start("run", "plan.yaml", "--json")
	u.untilLaunched(short)
	long := u.start("run", "longer.yaml", "--json")
	first, second := u.printed(u.wait(short, 0)), u.printed(u.wait(long, 0))
	u.wantVerdicts(second, "slow REVERT")
	u.wantText("the list", u.run(0, "sessions").stdout.String(), first.Session, second.Session)
}

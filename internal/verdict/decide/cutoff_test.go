package decide_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/load/metrics"
	"gainsay/internal/verdict/rules"
)

// timedLoads is a world whose loads last as long as their tokens take, and are cut off as their requests allow.
type timedLoads struct {
	// speed gives the nth launch's tokens a second, where the baseline has about 100.
	speed func(n int, launch events.Launch) float64
	// allowed is a reply's limit, and longer multiplies the 100 tokens that a variant's replies have.
	allowed, longer int
	neverCut        bool
	cutFor          []string
}

func (w *timedLoads) world() decidetest.World {
	n := 0
	return func(request *events.TrialRequested, trial events.Trial) decidetest.Server {
		n++
		speed, reply := w.speed(n, trial.Launch), 100
		if len(trial.Launch.Env) > 0 {
			reply *= max(w.longer, 1)
		}
		server := effects{}.world()(request, trial)
		server.Measure = func(load events.Load) events.Metrics {
			requests := *load.Requests
			seconds := float64(requests*reply) / speed
			if load.CutOffAfter != nil && seconds > load.CutOffAfter.Seconds() && !w.neverCut {
				w.cutFor = append(w.cutFor, *request.Variant)
				return events.Metrics{InvalidReasons: append([]string{metrics.CutOff}, strings.Fields(trial.Launch.Env["WHY"])...)}
			}
			m := decidetest.Throughput(speed)
			m.Completed, m.Failed, m.InputTokens, m.OutputTokens, m.DurationS = &requests, new(0), new(50*requests), new(requests*reply), &seconds
			m.RequestThroughput, m.TTFTP99MS = new(float64(requests)/seconds), new(speed)
			m.Work = &events.Work{AllowedTokens: requests * max(w.allowed, 100), ReplyBytes: 4 * requests * reply, ReplyEvents: requests * reply}
			return m
		}
		return server
	}
}

// speeds makes each variant that many times as fast, with a wobble of 0.2 %.
func speeds(of map[string]float64) func(int, events.Launch) float64 {
	return func(n int, launch events.Launch) float64 {
		speed := 100 + 0.2*float64(n*7%3-1)
		for name, factor := range of {
			if launch.Env[name] != "" {
				speed *= factor
			}
		}
		return speed
	}
}

func TestAnObviousLoserIsCutOff(t *testing.T) {
	plan := checked("CRAWL", "SLOW", "FAST")
	s, w := start(t, plan), &timedLoads{speed: speeds(map[string]float64{"CRAWL": 0.1, "SLOW": 0.8, "FAST": 1.3})}
	document := s.finish(t, w.world())
	wantVerdicts(t, document, "CRAWL REVERT regressed", "SLOW REVERT regressed", "FAST KEEP gain_proven")
	crawl := document.Verdicts[0]
	if !slices.Equal(w.cutFor, []string{"CRAWL"}) || crawl.GainPct != nil || crawl.Metrics != nil || !strings.Contains(crawl.Detail, "at least 33% worse") {
		t.Errorf("%v were cut off, and the verdict is %+v", w.cutFor, crawl)
	}
	for _, a := range s.State.Attempts {
		for _, trial := range a.Trials {
			if p := a.Request.Data.Purpose; p != events.ForScreen && slices.ContainsFunc(trial.Loads, func(l events.Load) bool { return l.CutOffAfter != nil }) {
				t.Errorf("a %s attempt may be cut off", p)
			}
		}
	}

	for objective, want := range map[string]string{"output_throughput": "regressed", "request_throughput": "regressed", "ttft_p99_ms": "screen"} {
		other := plan
		other.Grading.Objective = objective
		if r := rules.Rejudge(&s.State, other)[0]; string(r.Verdict.Reason)+string(r.Needs) != want {
			t.Errorf("replayed on %s it is %q and needs %q, want %s", objective, r.Verdict.Reason, r.Needs, want)
		}
	}
}

func TestNoScreenIsCutOffWhereItsDurationProvesNothing(t *testing.T) {
	for name, change := range map[string]func(*events.Plan, *timedLoads){
		"a latency":       func(p *events.Plan, _ *timedLoads) { p.Grading.Objective = "ttft_p99_ms" },
		"regression mode": func(p *events.Plan, _ *timedLoads) { p.Grading.Mode = events.ModeRegression },
		"no warm-up":      func(p *events.Plan, _ *timedLoads) { p.Workload.WarmupRequests = 0 },
		"a ladder": func(p *events.Plan, _ *timedLoads) {
			p.Grading.Objective, p.Grading.Ladder = "throughput_at_limits", []int{4}
		},
		"limits that only the slower one meets": func(p *events.Plan, _ *timedLoads) { p.Grading.Limits = map[string]float64{"ttft_p99_ms": 50} },
		"answers that are always checked":       func(p *events.Plan, _ *timedLoads) { p.Accuracy.When = events.Always },
		"longer replies at the same speed":      func(_ *events.Plan, w *timedLoads) { w.speed, w.allowed, w.longer = speeds(nil), 500, 5 },
	} {
		plan, w := checked("V"), &timedLoads{speed: speeds(map[string]float64{"V": 0.1})}
		change(&plan, w)
		if start(t, plan).finish(t, w.world()); w.cutFor != nil {
			t.Errorf("%s: the screen was cut off", name)
		}
	}
}

func TestAScreenThatTheClientHeldUpIsRunAgainInFull(t *testing.T) {
	plan := checked("V")
	plan.Variants[0].ExtraEnvs["WHY"] = metrics.ClientBound
	screened := false
	w := &timedLoads{speed: func(n int, launch events.Launch) float64 {
		if len(launch.Env) > 0 && !screened {
			screened = true
			return 10
		}
		return speeds(map[string]float64{"V": 1.5})(n, launch)
	}}
	if wantVerdicts(t, start(t, plan).finish(t, w.world()), "V KEEP gain_proven"); len(w.cutFor) != 1 {
		t.Errorf("%d screens were cut off, want 1", len(w.cutFor))
	}
}

func TestCuttingOffChangesNoVerdict(t *testing.T) {
	cut := 0
	for seed := range uint64(40) {
		var verdicts [2][]string
		for i := range verdicts {
			rng := rand.New(rand.NewPCG(seed, 1))
			var names []string
			factors := map[string]float64{}
			for n := range 8 {
				names = append(names, fmt.Sprint("V", n))
				factors[names[n]] = []float64{0.1, 0.4, 0.6, 0.7, 1, 1.3}[rng.IntN(6)]
			}
			noise := []float64{0.01, 0.04}[seed%2]
			w := &timedLoads{neverCut: i == 1, speed: func(n int, launch events.Launch) float64 {
				return speeds(factors)(n, launch) * (1 + noise*rng.NormFloat64())
			}}
			for _, v := range start(t, decidetest.Plan(names...)).finish(t, w.world()).Verdicts {
				// After a run of losers the bar may be lower, which can only give a variant pairs that it would not have had.
				verdicts[i] = append(verdicts[i], fmt.Sprint(v.Variant, " ", v.Outcome))
			}
			cut += len(w.cutFor)
		}
		if !slices.Equal(verdicts[0], verdicts[1]) {
			t.Errorf("seed %d: %q, and with whole screens %q", seed, verdicts[0], verdicts[1])
		}
	}
	if cut < 40 {
		t.Errorf("only %d screens were cut off", cut)
	}
}

func TestAHostThatSlowsDownDoesNotHaveEveryScreenCutOff(t *testing.T) {
	slowed := false
	w := &timedLoads{speed: func(n int, launch events.Launch) float64 {
		speed := speeds(map[string]float64{"FAST": 1.3})(n, launch)
		if slowed = slowed || len(launch.Env) > 0; slowed {
			return speed / 3
		}
		return speed
	}}
	wantVerdicts(t, start(t, decidetest.Plan("A", "B", "C", "FAST")).finish(t, w.world()),
		"A REVERT regressed", "B REVERT regressed", "C REVERT regressed", "FAST KEEP gain_proven")
	if !slices.Equal(w.cutFor, []string{"A", "B"}) {
		t.Errorf("%v were cut off, want A and B", w.cutFor)
	}
}

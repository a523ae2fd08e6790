// Capacity runs the search for a server's capacity on simulated queues whose capacity is known. It fails unless, on each,
// the interval covers the truth 93 % of the time, the median error is at most 5 %, and the low end is too high at most 5 % of the time.
//
//	go run ./internal/dev/benchmarks/capacity [-seeds 1000] [-precision 25] [-start 3] [-budget 10m]
//
// It also counts the requests that bisection and a ten-step sweep need for the same median error. Both are told the
// queue's saturation throughput for nothing, judge each load by its own figures, and give no interval.
// The truth is Erlang's formula for M/M/c, and runs of 500,000 requests for continuous batching. The search's constants
// were chosen on the same queues, with other seeds.
package main

import (
	"flag"
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"

	"gainsay/events"
	"gainsay/internal/dev/queuetest"
)

const (
	// truthRequests is the length of the runs that give the truth where there is no formula.
	truthRequests = 500_000
	// rivalSeeds is how many times a rival is run at each size, up to loads of largestRivalLoad requests.
	rivalSeeds       = 100
	largestRivalLoad = 6000
)

func main() {
	seeds := flag.Int("seeds", 1000, "searches of each queue")
	first := flag.Int64("first", 2_000_000, "the first seed; those below the default chose the search's constants")
	precision := flag.Float64("precision", events.CapacityNormalPct, "the precision to ask for, in per cent")
	start := flag.Float64("start", 0, "start from this multiple of the truth")
	budget := flag.Duration("budget", 0, "each search's time limit")
	rivals := flag.Bool("rivals", true, "also run bisection and the sweep")
	only := flag.String("only", "", "run the queues whose names match this `pattern`")
	flag.Parse()

	fmt.Println("| Queue | Limits | Capacity | Covered | Low end misses | No figure | Median error | Bias | Interval | Loads | Minutes | Requests | Bisection | Sweep |")
	fmt.Println("|---|---|" + strings.Repeat("--:|", 12))
	passed := true
	for _, s := range queuetest.Scenarios {
		if !regexp.MustCompile(*only).MatchString(s.Name) {
			continue
		}
		truth, search := s.Truth(min(truthRequests, 1000**seeds)), events.CapacitySearch{PrecisionPct: *precision}
		if *start > 0 {
			search.StartRate = new(*start * truth)
		}
		r := s.Score(truth, search, *budget, *first, *seeds)
		fmt.Printf("| %s | %s | %.4g | %.1f %% | %.1f %% | %.1f %% | %.1f %% | %+.1f %% | ±%.0f %% | %.0f | %.1f | %.0f |", s.Name, strings.Trim(fmt.Sprint(s.Limits), "map[]"),
			truth, 100*r.Covered, 100*r.Misses, 100*r.NoFigure, 100*r.Error, 100*r.Bias, 100*r.HalfWidth, r.Loads, r.Minutes, r.Requests)
		if *rivals {
			fmt.Printf(" %s | %s |", cost(s, bisection, truth, r.Error), cost(s, sweep, truth, r.Error))
		}
		fmt.Println()
		passed = passed && r.Covered >= 0.93 && r.Error <= 0.05 && r.Misses <= 0.05
	}
	if !passed {
		fmt.Println("A target is missed.")
		os.Exit(1)
	}
}

// rival estimates a capacity from loads, each of which gives the log ratio of its worst figure to the limit.
type rival func(saturation float64, load func(rate float64) float64) float64

// bisection ends within 1 % of the saturation throughput.
func bisection(saturation float64, load func(rate float64) float64) float64 {
	return queuetest.Bisect(saturation, 6, func(rate float64) bool { return load(rate) <= 0 })
}

// sweep sends ten evenly spaced rates, and interpolates where the figures first cross the limit.
func sweep(saturation float64, load func(rate float64) float64) float64 {
	const steps = 10
	estimate, before := saturation, math.Inf(-1)
	for i := 1.0; i <= steps; i++ {
		excess := load(saturation * i / steps)
		if excess > 0 && estimate == saturation {
			estimate = saturation * (i - excess/(excess-before)) / steps
		}
		before = excess
	}
	return estimate
}

// cost finds the requests at which a rival's median error falls to target, and how often its answer then misses the limits.
func cost(s queuetest.Scenario, estimate rival, truth, target float64) string {
	sent := 0
	for size := 100; size <= largestRivalLoad; size = size * 3 / 2 {
		errs, misses, seed := make([]float64, rivalSeeds), 0, uint64(size)<<32
		for i := range errs {
			sent = 0
			rate := estimate(s.Queue.Saturation(), func(rate float64) float64 {
				sent, seed = sent+size, seed+1
				return s.Excess(queuetest.OpenLoop(s.Queue, rate, size, seed))
			})
			if errs[i] = math.Abs(rate/truth - 1); rate > truth {
				misses++
			}
		}
		if queuetest.Median(errs) <= target {
			return fmt.Sprintf("%d (%d %% miss)", sent, 100*misses/rivalSeeds)
		}
	}
	return fmt.Sprintf("over %d", sent)
}

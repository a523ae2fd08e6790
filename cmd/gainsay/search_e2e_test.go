//go:build e2e

package main

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"gainsay/internal/dev/landscape"
)

// The benchmark in internal/verdict/search runs its landscapes in memory. Here five of its held-out
// landscapes are served by simulator processes, so launches, load, answers and the log are real.
func TestLandscapesServedByTheSimulator(t *testing.T) {
	const server = "gainsay simulate --port {port} --effects effects.txt --noise 0.02 --wrong 0.1 --flip 0.01 --boot 2s --ttft 40ms --gap 20ms"
	const rest = "workload: {input_tokens: 32, output_tokens: 32, concurrency: 4, requests: 4, warmup_requests: 1}\n" +
		"accuracy: {task: recall, keys: 3, limit: 600, concurrency: 200, max_drop_pct: 3}\n"
	const budget = "4m" // about 55 launches
	shares := make([]float64, 5)
	var sessions sync.WaitGroup
	for i := range shares {
		sessions.Go(func() {
			t.Run(fmt.Sprint(1001+i), func(t *testing.T) {
				l, u := landscape.New(uint64(1001+i), landscape.Usual), newUser(t)
				u.write("effects.txt", l.Effects())
				u.write("plan.yaml", l.Plan(server)+rest+"budget: "+budget)
				s := u.session(0, "run", "plan.yaml")
				truth := l.Truth(l.Read(s.Best.Argv))
				if shares[i] = math.Expm1(truth.Gain) / math.Expm1(l.Best()); truth.Trapped {
					t.Error("it kept the setting that loses accuracy")
				}
				u.run(0, "verify")
				t.Logf("%.0f%% of the best gain in %d launches; the truth is %+.1f%%\n%s", 100*shares[i], s.Launches, 100*math.Expm1(truth.Gain), &u.run(0, "show").stdout)
			})
		})
	}
	sessions.Wait()
	if slices.Sort(shares); shares[2] < 0.5 {
		t.Errorf("the shares of the best gain are %.2f, want a median of at least 0.5", shares)
	}
}

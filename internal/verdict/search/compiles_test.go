package search_test

import (
	"fmt"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/landscape"
)

// compiling searches landscapes on which each new combination of three flags makes a launch three times as long.
// Those are vLLM's batch limits and mode, so the search knows of them if it knows the engine. It returns how many launches compiled.
func compiling(t testing.TB, command string, first uint64, n int) (c *tally, compiled int) {
	c = &tally{}
	for seed := first; seed < first+uint64(n); seed++ {
		l := landscape.New(seed, landscape.Usual)
		l.Flags[0].Name, l.Flags[1].Name, l.Flags[4].Name = "--max-num-batched-tokens", "--max-num-seqs", "--performance-mode"
		serve, cache := world(l, seed), map[[3]int]bool{}
		p := resolve(t, l.Plan(command)+fmt.Sprintf("seed: %d\nbudget: %s\n", seed, oneNight*launchTime))
		c.add(l, finish(t, p, "", func(r *events.TrialRequested, trial events.Trial) decidetest.Server {
			server, values := serve(r, trial), l.Read(trial.Launch.Argv)
			if key := [3]int{values[0], values[1], values[4]}; !cache[key] {
				server.Boot, cache[key], compiled = server.Boot+2*launchTime, true, compiled+1
			}
			return server
		}))
	}
	return c, compiled
}

func TestLeversThatNeedNoCompilingAreTriedTogether(t *testing.T) {
	_, known := compiling(t, "vllm serve m", 1, 2)
	_, unknown := compiling(t, "server --port {port}", 1, 2)
	if 4*known > 3*unknown {
		t.Errorf("%d launches compiled, and %d where the engine is not known", known, unknown)
	}
}

// BenchmarkCompiling fails unless counting the time of compiling gains five points.
func BenchmarkCompiling(b *testing.B) {
	known, _ := compiling(b, "vllm serve m", heldOut, setSize)
	unknown, _ := compiling(b, "server --port {port}", heldOut, setSize)
	fmt.Printf("counted: %s\nnot counted: %s\n", known, unknown)
	if known.median() < unknown.median()+0.05 {
		b.Error("the target is missed")
	}
}

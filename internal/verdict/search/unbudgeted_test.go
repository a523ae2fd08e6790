package search_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/verdict/earlier"
	"gainsay/projections/sharedstate"
)

// The effects and the noise are like those of llama-server on two busy cores, where one setting nearly doubles the speed.
func TestWithoutABudgetAContinuedSearchOfALargeGainIsShorter(t *testing.T) {
	const sessions = 12
	effects := speeds{"--a": 1.7, "--b": 1.25, "--c": 1, "--d": 0.85, "--huge": 0}
	play := func(seed uint64, from *sharedstate.State) *sharedstate.State {
		p := resolve(t, `server: {command: "server --port {port}"}
search: {flags: {--a: [true], --b: [true], --c: [true], --d: [true], --huge: [true]}}
accuracy: off
`)
		if from != nil {
			p = earlier.Borrow(from, p)
		}
		rng := rand.New(rand.NewPCG(seed, 5))
		return finish(t, p, "1", func(_ *events.TrialRequested, trial events.Trial) decidetest.Server {
			speed := 1000 * math.Exp(0.07*rng.NormFloat64())
			for _, word := range trial.Launch.Argv {
				if factor, known := effects[word]; known {
					speed *= factor
				}
			}
			if speed == 0 {
				return decidetest.Server{Failure: &events.Failure{Cause: events.OutOfMemory}}
			}
			return decidetest.Server{Measure: func(events.Load) events.Metrics { return decidetest.Throughput(speed) }}
		})
	}
	var fresh, continued, found int
	for seed := range uint64(sessions) {
		first := play(seed, nil)
		second := play(seed+sessions, first)
		fresh, continued = fresh+first.Launches, continued+second.Launches
		for _, s := range []*sharedstate.State{first, second} {
			if strings.HasPrefix(recipeOf(s), "--a --b") {
				found++
			}
		}
	}
	if t.Logf("%d launches fresh and %d continued; %d recipes have both gains", fresh, continued, found); 5*continued > 4*fresh || continued > 16*sessions || found < 2*sessions-2 {
		t.Error("want a fifth fewer launches, at most 16 a session, and nearly all recipes whole")
	}
}

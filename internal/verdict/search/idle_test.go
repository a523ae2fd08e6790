package search_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/testenv"
)

// idleSettings searches eight levers under 2 % noise, of which only FP8 has any effect. It counts the recipes that
// have FP8, and those that have anything else.
func idleSettings(t testing.TB, sessions uint64) (found, cluttered int) {
	const text = `server: {command: "server --port {port}"}
accuracy: off
search: {flags: {--kv: [fp8], --a: [1, 2], --b: [1, 2, 3], --c: [1, 2], --d: [x, y], --e: [true], --f: [1, 2, 3], --g: [x]}}
`
	for seed := range sessions {
		rng := rand.New(rand.NewPCG(seed, 2))
		var s decidetest.Session
		s.Start(resolve(t, text+fmt.Sprintf("seed: %d\nbudget: %s\n", seed, oneNight*launchTime)))
		testenv.Check(t, s.Finish(func(_ *events.TrialRequested, trial events.Trial) decidetest.Server {
			speed := 1000 * math.Exp(0.02*rng.NormFloat64())
			if slices.Contains(trial.Launch.Argv, "fp8") {
				speed *= 1.3
			}
			return decidetest.Server{Boot: launchTime, Measure: func(events.Load) events.Metrics { return decidetest.Throughput(speed) }}
		}))
		line := strings.Join(s.State.Best.Argv, " ")
		if strings.Contains(line, "--kv fp8") {
			found++
		} else {
			last := s.State.Verdicts[len(s.State.Verdicts)-1].Data
			t.Logf("seed %d: %s is %s after %d pairs, at %.1f%% noise and %d launches", seed, last.Variant, last.Reason, last.Pairs, *s.State.Baseline.Data.NoisePct, s.State.Launches)
		}
		if strings.Replace(line, " --kv fp8", "", 1) != "server --port {port}" {
			cluttered++
		}
	}
	return found, cluttered
}

func TestSettingsThatChangeNothingSeldomRideAlongWithOneThatGains(t *testing.T) {
	if found, cluttered := idleSettings(t, 5); found < 5 || cluttered > 1 {
		t.Errorf("of 5 recipes, %d have FP8 and %d have other settings", found, cluttered)
	}
}

// BenchmarkIdleSettings fails unless every recipe has FP8, and at most one in five has anything else.
func BenchmarkIdleSettings(b *testing.B) {
	const sessions = 40
	found, cluttered := idleSettings(b, sessions)
	fmt.Printf("of %d recipes, %d have FP8 and %d have other settings\n", sessions, found, cluttered)
	if found < sessions || 5*cluttered > sessions {
		b.Error("a target is missed")
	}
}

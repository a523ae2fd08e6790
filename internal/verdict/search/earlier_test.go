package search_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/landscape"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/verdict/earlier"
	"gainsay/projections/evidence"
	"gainsay/projections/sharedstate"
)

// speeds maps each switch to its factor on the speed. A factor of 0 runs out of memory, and --sloppy spoils the answers.
type speeds map[string]float64

// search plays a session of that many launches over six switches, at 1 % noise.
func (f speeds) search(t *testing.T, version string, launches int, from *sharedstate.State) *sharedstate.State {
	t.Helper()
	p := resolve(t, fmt.Sprintf(`server: {command: "server --port {port}"}
search: {flags: {--a: [true], --b: [true], --c: [true], --d: [true], --huge: [true], --sloppy: [true]}}
budget: %s
`, time.Duration(launches)*launchTime))
	if from != nil {
		p = earlier.Borrow(from, p)
	}
	rng := rand.New(rand.NewPCG(uint64(launches), 4))
	return finish(t, p, version, func(_ *events.TrialRequested, trial events.Trial) decidetest.Server {
		speed := 1000 * math.Exp(0.01*rng.NormFloat64())
		for _, word := range trial.Launch.Argv {
			if factor, known := f[word]; known {
				speed *= factor
			}
		}
		if speed == 0 {
			return decidetest.Server{Boot: launchTime, Failure: &events.Failure{Cause: events.OutOfMemory}}
		}
		return decidetest.Server{
			Boot: launchTime, Measure: func(events.Load) events.Metrics { return decidetest.Throughput(speed) },
			Answer: func(question int) events.Status {
				if slices.Contains(trial.Launch.Argv, "--sloppy") && question%2 == 0 {
					return events.Wrong
				}
				return events.Correct
			},
		}
	})
}

func recipeOf(s *sharedstate.State) string {
	return strings.Join(slices.Sorted(slices.Values(s.Best.Argv[3:])), " ")
}

func TestASearchStartsFromAnEarlierOne(t *testing.T) {
	before := speeds{"--a": 1.2, "--b": 1.1, "--c": 0.9, "--huge": 0, "--sloppy": 1.3}
	old := before.search(t, "1", 40, nil)
	testenv.Equal(t, "the earlier recipe", recipeOf(old), "--a --b")
	with := func(changes speeds) speeds {
		after := maps.Clone(before)
		maps.Copy(after, changes)
		return after
	}

	t.Run("with nothing changed, it repeats no failure and needs little more than a proof", func(t *testing.T) {
		for _, launches := range []int{12, 25} {
			s := before.search(t, "1", launches, old)
			testenv.Equal(t, "the recipe", recipeOf(s), "--a --b")
			for _, v := range s.Verdicts {
				lostAnswers := func(was evidence.Fact[events.VerdictReached]) bool {
					return was.Data.Reason == events.AccuracyDrop && slices.Equal(was.Data.Launch.Argv, v.Data.Launch.Argv)
				}
				if v.Data.Outcome == events.Failed || v.Data.Reason == events.AccuracyDrop && slices.ContainsFunc(old.Verdicts, lostAnswers) {
					t.Errorf("%v is %s again", v.Data.Launch.Argv, v.Data.Reason)
				}
			}
		}
	})
	for name, c := range map[string]struct {
		after speeds
		want  string
	}{
		"a setting that has come to harm is left out": {with(speeds{"--b": 0.92}), "--a"},
		"a setting that has become idle is left out":  {with(speeds{"--b": 1}), "--a"},
		"a setting that has come to help is found":    {with(speeds{"--d": 1.1}), "--a --b --d"},
		"a setting that no longer starts is left out": {with(speeds{"--b": 0}), "--a"},
		"a setting that now fits in memory is found":  {with(speeds{"--huge": 1.3}), "--a --b --huge"},
		"reversed effects are unlearnt":               {with(speeds{"--a": 0.8, "--b": 0.9, "--c": 1.2, "--d": 0.95}), "--c"},
	} {
		t.Run("after an upgrade, "+name, func(t *testing.T) {
			s := c.after.search(t, "2", 26, old)
			testenv.Equal(t, "the recipe", recipeOf(s), c.want)
			testenv.Equal(t, "the first probe", fmt.Sprint(s.Variants[0].Queued.Data.Settings), "map[--a:true --b:true]")
		})
	}
}

// BenchmarkEarlierSession fails unless half the launches of a fresh start prove nine tenths of the best gain after an upgrade,
// and a misleading earlier session costs at most 5 points.
func BenchmarkEarlierSession(b *testing.B) {
	b.Run("Upgraded", func(b *testing.B) {
		const enough = 54
		var first, carried, continued, brief tally
		for seed := uint64(heldOut); seed < heldOut+setSize; seed++ {
			l := landscape.New(seed, landscape.Usual)
			old, upgraded := night{Landscape: l, seed: seed, launches: enough, version: "1"}.play(b), l.OtherVersion(seed)
			first.add(l, old)
			carried.add(upgraded, old)
			continued.add(upgraded, night{upgraded, seed + setSize, enough / 2, "2", old}.play(b))
			brief.add(upgraded, night{upgraded, seed + setSize, oneNight / 2, "2", old}.play(b))
		}
		fmt.Printf("fresh, in %d: %s\nits recipe after the upgrade: %s\ncontinued, in %d: %s\ncontinued, in %d: %s\n",
			enough, &first, carried.figure(), enough/2, &continued, oneNight/2, &brief)
		if continued.median() < 0.9 || continued.unsound > 0 {
			b.Error("a target is missed")
		}
	})
	for _, c := range []struct {
		name   string
		before func(*landscape.Landscape, uint64) *landscape.Landscape
	}{
		{"Unrelated", (*landscape.Landscape).Unrelated},
		{"Reversed", func(l *landscape.Landscape, _ uint64) *landscape.Landscape { return l.Reversed() }},
	} {
		b.Run(c.name, func(b *testing.B) {
			var misled tally
			for seed := uint64(heldOut); seed < heldOut+setSize; seed++ {
				l := landscape.New(seed, landscape.Usual)
				old := night{Landscape: c.before(l, seed), seed: seed + setSize, launches: oneNight, version: "0"}.play(b)
				misled.add(l, night{l, seed, oneNight, "1", old}.play(b))
			}
			fmt.Printf("misled: %s\n", &misled)
			alone := searchSet(b, landscape.Usual, heldOut, setSize)
			fmt.Printf("fresh: %s\n", alone)
			if misled.median() < alone.median()-0.05 || misled.unsound > 0 {
				b.Error("a target is missed")
			}
		})
	}
}

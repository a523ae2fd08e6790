package search_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/c-bata/goptuna"
	"github.com/c-bata/goptuna/tpe"

	"gainsay/internal/dev/landscape"
	"gainsay/internal/verdict/rules"
)

// overhead is what any method spends on the baseline, and on a short proof of its pick that needs no validation.
const overhead = rules.BaselineLaunches + 7

// bench measures for a rival, and favours it: every launch shows a loss of accuracy for free, and its pick is always proven.
type bench struct {
	*landscape.Landscape
	rng  *rand.Rand
	luck func() float64
	left int
	// pick is the sound configuration with the best reading so far.
	pick []int
	top  float64
}

// failed is the reading of a configuration that cannot be kept.
const failed = -1.0

func newBench(l *landscape.Landscape, launches int, seed uint64) *bench {
	return &bench{Landscape: l, rng: rand.New(rand.NewPCG(seed, 2)), luck: l.Host(rand.New(rand.NewPCG(seed, 3))), left: launches - overhead, pick: l.Baseline()}
}

func (b *bench) measure(values []int) float64 {
	b.left--
	truth := b.Truth(values)
	if truth.OutOfMemory || truth.Trapped {
		return failed
	}
	reading := truth.Gain + b.luck()
	if reading > b.top {
		b.pick, b.top = slices.Clone(values), reading
	}
	return reading
}

// oneFlagAtATime tries each other value of each flag in turn, moves when one reads 1 % better than the mean where it stands, and goes round again.
func oneFlagAtATime(_ testing.TB, b *bench) []int {
	here, sum, n := b.Baseline(), 0.0, float64(rules.BaselineLaunches)
	for {
		for _, flag := range b.rng.Perm(len(here)) {
			from := here[flag]
			for v := range b.Flags[flag].Values {
				if b.left == 0 {
					return here
				}
				next := slices.Clone(here)
				if next[flag] = v; v == from {
					continue
				}
				if reading := b.measure(next); reading > sum/n+math.Log(1.01) && b.left > 0 {
					// A second launch keeps one lucky reading from blocking every later move.
					if again := b.measure(next); (reading+again)/2 > sum/n+math.Log(1.01) {
						here, sum, n = next, reading+again, 2
					}
				}
			}
		}
	}
}

func atRandom(_ testing.TB, b *bench) []int {
	for values := b.Baseline(); b.left > 0; b.measure(values) {
		for i, f := range b.Flags {
			values[i] = b.rng.IntN(len(f.Values))
		}
	}
	return b.pick
}

// byTPE is goptuna's sampler with its defaults.
func byTPE(t testing.TB, b *bench) []int {
	study, err := goptuna.CreateStudy("landscape", goptuna.StudyOptionLogger(nil), goptuna.StudyOptionDirection(goptuna.StudyDirectionMinimize),
		goptuna.StudyOptionSampler(tpe.NewSampler(tpe.SamplerOptionSeed(b.rng.Int64()))))
	if err != nil {
		t.Fatal(err)
	}
	err = study.Optimize(func(trial goptuna.Trial) (_ float64, err error) {
		values := b.Baseline()
		for i, f := range b.Flags {
			var word string
			if f.Scale {
				values[i], err = trial.SuggestInt(f.Name, 0, len(f.Values)-1)
			} else {
				word, err = trial.SuggestCategorical(f.Name, f.Values)
				values[i] = slices.Index(f.Values, word)
			}
			if err != nil {
				return 0, err
			}
		}
		return -b.measure(values), nil
	}, b.left)
	if err != nil {
		t.Fatal(err)
	}
	return b.pick
}

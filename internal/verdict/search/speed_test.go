package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"gainsay/events"
)

// randomLaunches has three numeric levers and a switch. The first lever gains 4 % a step, and the others do nothing.
func randomLaunches(n int, noise float64, host func(i int) float64) Evidence {
	e := Evidence{Space: &Space{}, Stack: make(Point, 4), MinGain: 0.01, Thorough: true}
	for range 3 {
		e.Space.levers = append(e.Space.levers, events.Lever{Settings: make([]events.Setting, 2), Below: new(0)})
	}
	e.Space.levers = append(e.Space.levers, events.Lever{Settings: make([]events.Setting, 1)})
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		p := Point{rng.IntN(3), rng.IntN(3), rng.IntN(3), rng.IntN(2)}
		e.Launches = append(e.Launches, Launch{Point: p, Score: 0.04*float64(p[0]) + noise*rng.NormFloat64() + host(i)})
		e.Serving.Passed = append(e.Serving.Passed, p)
	}
	return e
}

func steady(int) float64 { return 0 }

func TestTheNoiseIsLearntFromTheLaunches(t *testing.T) {
	for _, noise := range []float64{0.006, 0.02, 0.06} {
		e := randomLaunches(40, noise, steady)
		e.Noise.SD, e.Noise.DF = 0.001, 1 // The baseline's two launches happened to agree.
		if got := Advise(e).Spread; got < 0.7*noise || got > 1.4*noise {
			t.Errorf("a noise of %v is taken for %v", noise, got)
		}
	}
}

func TestAHostThatChangesItsSpeedLendsNoGainToAnIdleSetting(t *testing.T) {
	e := randomLaunches(30, 0.01, func(i int) float64 { return 0.03 * indicator(i >= 14) })
	for i := range e.Launches {
		e.Launches[i].Point[3] = int(indicator(i >= 14 && i%3 > 0))
	}
	e.Launches[3].Score -= 0.1
	if got := Advise(e).Best; got.key() != (Point{2, 0, 0, 0}).key() {
		t.Errorf("the best is %v, want only the first lever at its highest", got)
	}
}

// The sampler updates its precision step by step, and has to arrive where a fresh computation does.
func TestTheChainsUpdatesAgreeWithAFreshSolution(t *testing.T) {
	e := randomLaunches(20, 0.02, steady)
	e.Earlier.Launches = randomLaunches(12, 0.05, steady).Launches
	c := newChain(e, newTerms(e.Space.levers), e.random())
	for range 20 {
		c.sweep()
		updated, solved := slices.Clone(c.solved), make([]float64, len(c.solved))
		c.sumEffects(c.factor)
		for _, s := range c.spikes {
			if s.ofNoise {
				c.factor.addBlock(s.rows, s.rows, squared(c.sd(s, s.size)))
			}
		}
		for i := range solved {
			c.factor.row(i)[i] += c.variance(i, c.scatter)
		}
		copy(solved, c.residual)
		if c.factor.solve(solved, 1); floats.Distance(updated, solved, math.Inf(1)) > 1e-5 {
			t.Fatalf("the updates give %v, and a fresh solution %v", updated, solved)
		}
	}
}

package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"gainsay/events"
)

// Outcomes lists the points that failed in some way, and those that are known not to.
type Outcomes struct{ Failed, Passed []Point }

// odds is the prior chance that something is a cause.
type odds struct {
	alone func(events.Lever) float64
	// together is for two settings that fail together, and needsAnother for a setting that fails unless another lever is changed too.
	together, needsAnother float64
	// sharing is the chance that several numeric levers compete for one resource, such as GPU memory.
	sharing float64
}

var (
	servingOdds  = odds{func(events.Lever) float64 { return 0.03 }, 0.002, 0.0002, 0.7}
	accuracyOdds = odds{func(l events.Lever) float64 { return 0.02 + 0.2*indicator(l.AltersAnswers) }, 0.0001, 0.00001, 0}
)

// memoryDraws is how many guesses are made at how levers share memory.
const memoryDraws = 1500

// cause is a possible reason for failures. It applies to the points for which of is true.
type cause struct {
	of    func(Point) bool
	prior float64
	// explains lists the failed points that it applies to.
	explains []int
	// holds is the samples in which it is a real cause.
	holds samples
}

// failureModel holds the causes that are real in at least one sample.
type failureModel []*cause

// unaffected returns the samples in which no real cause applies to a point.
func (h failureModel) unaffected(p Point) samples {
	var hit samples
	for _, c := range h {
		if c.of(p) {
			hit = hit.or(c.holds)
		}
	}
	return hit.not()
}

// in returns the causes that are real in one sample.
func (h failureModel) in(sample int) failureModel {
	return slices.DeleteFunc(slices.Clone(h), func(c *cause) bool { return !c.holds.has(sample) })
}

func allOf(levelRanges ...levelRange) func(Point) bool {
	return func(p Point) bool {
		for _, t := range levelRanges {
			if !t.of(p) {
				return false
			}
		}
		return true
	}
}

// causeFinder gathers the causes that the outcomes allow.
type causeFinder struct {
	Outcomes
	causes []*cause
}

// consider adds a cause that applies to some failed point and to no passing one. It reports whether the cause applies to no point tried so far.
func (q *causeFinder) consider(prior float64, of func(Point) bool) (untried bool) {
	c := &cause{of: of, prior: prior}
	if slices.ContainsFunc(q.Passed, of) {
		return false
	}
	for i, p := range q.Failed {
		if of(p) {
			c.explains = append(c.explains, i)
		}
	}
	if c.explains != nil {
		q.causes = append(q.causes, c)
	}
	return c.explains == nil
}

// fitFailures draws samples in each of which every failure has a cause that applies to no passing point.
func fitFailures(levers []events.Lever, seen Outcomes, prior odds, rng *rand.Rand) failureModel {
	q, untried, settings := &causeFinder{Outcomes: seen}, failureModel{}, allLevelRanges(levers)
	for i, t := range settings {
		if chance := prior.alone(levers[t.lever]); q.consider(chance, t.of) {
			c := &cause{of: t.of}
			for w := range sampleCount {
				if rng.Float64() < chance {
					c.holds.add(w)
				}
			}
			untried = append(untried, c)
		}
		if !slices.ContainsFunc(seen.Failed, t.of) {
			continue
		}
		for _, other := range settings[:i] {
			if other.lever != t.lever {
				q.consider(prior.together, allOf(t, other))
			}
		}
		for lever := range levers {
			if lever != t.lever {
				q.consider(prior.needsAnother, allOf(t, levelRange{lever: lever}))
			}
		}
	}
	for i, p := range seen.Failed {
		q.consider(prior.needsAnother, atLeast(levers, p))
		// The point itself will do when nothing else does, as for a crash that came by chance.
		q.causes = append(q.causes, &cause{of: func(other Point) bool { return slices.Equal(p, other) }, prior: prior.needsAnother, explains: []int{i}})
	}
	if prior.sharing > 0 && len(seen.Failed) > 0 {
		q.considerSharedMemory(levers, prior.sharing, rng)
	}
	q.drawSamples(rng)
	return slices.DeleteFunc(append(untried, q.causes...), func(c *cause) bool { return c.holds == samples{} })
}

// atLeast holds for a point that goes as far as p does on every lever that p moves.
func atLeast(levers []events.Lever, p Point) func(Point) bool {
	return allOf(slices.DeleteFunc(allLevelRanges(levers), func(t levelRange) bool { return !t.of(p) })...)
}

// considerSharedMemory guesses which numeric levers share memory, how much each takes for a step up, and how much there is.
func (q *causeFinder) considerSharedMemory(levers []events.Lever, prior float64, rng *rand.Rand) {
	var scales []int
	for i, l := range levers {
		if l.Below != nil && *l.Below < len(l.Settings) {
			scales = append(scales, i)
		}
	}
	for n := 0; n < memoryDraws && len(scales) > 1; n++ {
		rng.Shuffle(len(scales), func(i, j int) { scales[i], scales[j] = scales[j], scales[i] })
		users := slices.Clone(scales[:min(2+rng.IntN(3), len(scales))])
		takes, most := make([]float64, len(users)), 0.0
		for i, lever := range users {
			takes[i] = math.Exp(0.5 * rng.NormFloat64())
			most += takes[i] * float64(steps(levers[lever], len(levers[lever].Settings)))
		}
		used := func(p Point) (sum float64) {
			for i, lever := range users {
				sum += takes[i] * float64(steps(levers[lever], p[lever]))
			}
			return sum
		}
		fits := 0.0
		for _, p := range q.Passed {
			fits = max(fits, used(p))
		}
		// The sizes that explain most lie just above what is known to fit, so that range gets a guess of its own.
		fails := most
		for _, p := range q.Failed {
			if need := used(p); need > fits {
				fails = min(fails, need)
			}
		}
		for _, between := range [][2]float64{{fits, fails}, {fails, most}} {
			if width := between[1] - between[0]; width > 0 {
				size := between[0] + width*rng.Float64()
				q.consider(prior/memoryDraws*width/most, func(p Point) bool { return used(p) > size })
			}
		}
	}
}

// drawSamples gives each failure a cause in each sample. A cause is weighted by how unlikely the
// other failures that it explains would be without it, so that one common cause is preferred to several.
func (q *causeFinder) drawSamples(rng *rand.Rand) {
	possible, surprise := make([][]*cause, len(q.Failed)), make([]float64, len(q.Failed))
	for _, c := range q.causes {
		for _, f := range c.explains {
			possible[f], surprise[f] = append(possible[f], c), surprise[f]+c.prior
		}
	}
	for f, chance := range surprise {
		surprise[f] = 1 / min(max(chance, 1e-3), 1)
	}
	var weights []float64
	for w := range sampleCount {
		open := slices.Clone(surprise)
		for _, f := range rng.Perm(len(possible)) {
			if open[f] == 0 {
				continue
			}
			weights = weights[:0]
			total := 0.0
			for _, c := range possible[f] {
				weight := c.prior
				for _, other := range c.explains {
					weight = min(weight*max(open[other], 1), 1e290)
				}
				total += weight
				weights = append(weights, total)
			}
			pick, _ := slices.BinarySearch(weights, total*rng.Float64())
			blamed := possible[f][pick]
			blamed.holds.add(w)
			for _, other := range blamed.explains {
				open[other] = 0
			}
		}
	}
}

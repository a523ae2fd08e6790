package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"gainsay/events"
)

// Outcomes lists the points that failed in some way, and those that are known not to.
type Outcomes struct{ Failed, Passed []Point }

// Note adds a point to one of the lists.
func (o *Outcomes) Note(p Point, passed bool) {
	if passed {
		o.Passed = append(o.Passed, p)
	} else {
		o.Failed = append(o.Failed, p)
	}
}

// hints are an earlier session's outcomes. outdated holds the samples in which they no longer count.
type hints struct {
	Outcomes
	outdated samples
}

// odds is the prior chance that something is a cause.
type odds struct {
	alone func(l events.Lever, lowers bool) float64
	// together is for two settings that fail together, and needsAnother for a setting that fails unless another lever is changed too.
	together, needsAnother float64
	// sharing is the chance that several numeric levers compete for one resource, such as GPU memory.
	sharing float64
}

var (
	// A lower number seldom stops a server, and a number seldom changes its answers.
	servingOdds  = odds{func(_ events.Lever, lowers bool) float64 { return 0.03 - 0.02*indicator(lowers) }, 0.002, 0.0002, 0.7}
	accuracyOdds = odds{func(l events.Lever, _ bool) float64 {
		return 0.02 - 0.012*indicator(l.Below != nil) + 0.2*indicator(l.AltersAnswers)
	}, 0.0001, 0.00001, 0}
)

// numericPair discounts two settings that fail together for each that is a number. It is backends and formats that do not go together.
const numericPair = 0.4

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
	// Failed ends with the earlier session's failures, after this session's own.
	Outcomes
	own     int
	earlier hints
	causes  []*cause
}

// consider adds a cause that applies to some failed point and to no passing one. If it applies to no point tried so far, it returns its chance.
func (q *causeFinder) consider(prior float64, of func(Point) bool) (untried float64) {
	if slices.ContainsFunc(q.Passed, of) {
		return 0
	}
	if slices.ContainsFunc(q.earlier.Passed, of) {
		prior *= q.earlier.outdated.share()
	}
	var explains []int
	for i, p := range q.Failed {
		if of(p) {
			explains = append(explains, i)
		}
	}
	if explains == nil {
		return prior
	}
	q.causes = append(q.causes, &cause{of: of, prior: prior, explains: explains})
	return 0
}

// fitFailures draws samples in each of which every failure has a cause that applies to no passing point.
func fitFailures(levers []events.Lever, seen Outcomes, earlier hints, prior odds, rng *rand.Rand) failureModel {
	untried, settings := failureModel{}, allLevelRanges(levers)
	// A setting that never passed before, and passes now, has been mended. The failures that it had a part in say no more.
	for _, t := range settings {
		if !slices.ContainsFunc(earlier.Passed, t.of) && slices.ContainsFunc(seen.Passed, t.of) {
			earlier.Failed = slices.DeleteFunc(slices.Clone(earlier.Failed), t.of)
		}
	}
	q := &causeFinder{Outcomes: Outcomes{slices.Concat(seen.Failed, earlier.Failed), seen.Passed}, own: len(seen.Failed), earlier: earlier}
	discount := func(t levelRange) float64 { return 1 - (1-numericPair)*indicator(levers[t.lever].Below != nil) }
	for i, t := range settings {
		l := levers[t.lever]
		if chance := q.consider(prior.alone(l, l.Below != nil && t.to <= *l.Below), t.of); chance > 0 {
			untried = append(untried, &cause{of: t.of, holds: someSamples(chance, rng)})
		}
		if !slices.ContainsFunc(q.Failed, t.of) {
			continue
		}
		for _, other := range settings[:i] {
			if other.lever != t.lever {
				q.considerBoth(prior.together*discount(t)*discount(other), t, other)
			}
		}
		for lever := range levers {
			if lever != t.lever {
				q.considerBoth(prior.needsAnother, t, levelRange{lever: lever})
			}
		}
	}
	for i, p := range q.Failed {
		q.consider(prior.needsAnother, atLeast(levers, p))
		// The point itself will do when nothing else does, as for a crash that came by chance.
		itself := func(other Point) bool { return slices.Equal(p, other) }
		if i >= q.own && holds(q.Passed, p) {
			itself = func(Point) bool { return false }
		}
		q.causes = append(q.causes, &cause{of: itself, prior: prior.needsAnother, explains: []int{i}})
	}
	if prior.sharing > 0 && len(q.Failed) > 0 {
		q.considerSharedMemory(levers, prior.sharing, rng)
	}
	q.drawSamples(rng)
	for _, c := range q.causes {
		if c.explains[0] >= q.own {
			c.holds = c.holds.and(earlier.outdated.not())
		}
	}
	return slices.DeleteFunc(append(untried, q.causes...), func(c *cause) bool { return c.holds == samples{} })
}

func (q *causeFinder) considerBoth(prior float64, a, b levelRange) {
	for _, p := range q.Failed {
		if a.of(p) && b.of(p) {
			q.consider(prior, func(p Point) bool { return a.of(p) && b.of(p) })
			return
		}
	}
}

// atLeast holds for a point that goes as far as p does on every lever that p moves.
func atLeast(levers []events.Lever, p Point) func(Point) bool {
	return allOf(slices.DeleteFunc(allLevelRanges(levers), func(t levelRange) bool { return !t.of(p) })...)
}

// sharing is a guess at which numeric levers share memory, and how much each takes for a step up. Unused places take nothing.
type sharing struct {
	users [4]int
	takes [4]float64
	// steps holds those of each lever's levels.
	steps [][]float64
}

func (s *sharing) used(p Point) (total float64) {
	for i, lever := range &s.users {
		total += s.takes[i] * s.steps[lever][p[lever]]
	}
	return total
}

// considerSharedMemory guesses which numeric levers share memory, how much each takes for a step up, and how much there is.
func (q *causeFinder) considerSharedMemory(levers []events.Lever, prior float64, rng *rand.Rand) {
	var scales []int
	table := make([][]float64, len(levers))
	for i, l := range levers {
		if table[i] = make([]float64, len(l.Settings)+1); l.Below != nil && *l.Below < len(l.Settings) {
			scales = append(scales, i)
			for level := range table[i] {
				table[i][level] = float64(steps(l, level))
			}
		}
	}
	for n := 0; n < memoryDraws && len(scales) > 1; n++ {
		guess, most := sharing{steps: table}, 0.0
		for i := range min(2+rng.IntN(3), len(scales)) {
			j := i + rng.IntN(len(scales)-i)
			scales[i], scales[j] = scales[j], scales[i]
			guess.users[i], guess.takes[i] = scales[i], math.Exp(0.5*rng.NormFloat64())
			most += guess.takes[i] * slices.Max(table[scales[i]])
		}
		fits := 0.0
		for _, p := range q.Passed {
			fits = max(fits, guess.used(p))
		}
		// The sizes that explain most lie just above what is known to fit, so that range gets a guess of its own.
		fails, highest := most, 0.0
		for _, p := range q.Failed {
			if need := guess.used(p); need > fits {
				fails, highest = min(fails, need), max(highest, need)
			}
		}
		if highest == 0 {
			continue
		}
		kept := guess
		for _, between := range [][2]float64{{fits, fails}, {fails, highest}} {
			if width := between[1] - between[0]; width > 0 {
				size := between[0] + width*rng.Float64()
				q.consider(prior/memoryDraws*width/most, func(p Point) bool { return kept.used(p) > size })
			}
		}
	}
}

// suspects are causes that explain the same failures. priors holds the running sum of theirs.
type suspects struct {
	causes []*cause
	priors []float64
}

// pick draws an index from running sums of weights.
func pick(sums []float64, rng *rand.Rand) int {
	i, _ := slices.BinarySearch(sums, sums[len(sums)-1]*rng.Float64())
	return i
}

// drawSamples gives each failure a cause in each sample. A cause is weighted by how unlikely the
// other failures that it explains would be without it, so that one common cause is preferred to several.
func (q *causeFinder) drawSamples(rng *rand.Rand) {
	possible, surprise, alike := make([][]*suspects, len(q.Failed)), make([]float64, len(q.Failed)), map[string]*suspects{}
	for _, c := range q.causes {
		key := Point(c.explains).key()
		group, before := alike[key], 0.0
		if group == nil {
			group = &suspects{}
			alike[key] = group
			for _, f := range c.explains {
				possible[f] = append(possible[f], group)
			}
		} else {
			before = group.priors[len(group.priors)-1]
		}
		group.causes, group.priors = append(group.causes, c), append(group.priors, before+c.prior)
		addAt(surprise, c.explains, c.prior)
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
			for _, group := range possible[f] {
				weight := group.priors[len(group.priors)-1]
				for _, other := range group.causes[0].explains {
					if open[other] > 0 && weight < 1e280 {
						weight *= open[other]
					}
				}
				total += weight
				weights = append(weights, total)
			}
			group := possible[f][pick(weights, rng)]
			blamed := group.causes[pick(group.priors, rng)]
			blamed.holds.add(w)
			for _, other := range blamed.explains {
				open[other] = 0
			}
		}
	}
}

package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"gainsay/events"
)

// Outcomes lists the points that met a hazard, and those that are known not to.
type Outcomes struct{ Failed, Passed []Point }

// odds is the prior chance that something is a cause.
type odds struct {
	alone func(events.Lever) float64
	// together is for two settings, and wanting for a setting that needs another lever moved.
	together, wanting float64
	// sharing is the chance that some scales draw on one store, as they do on memory.
	sharing float64
}

var (
	servingOdds  = odds{func(events.Lever) float64 { return 0.03 }, 0.002, 0.0002, 0.7}
	accuracyOdds = odds{func(l events.Lever) float64 { return 0.02 + 0.2*indicator(l.AltersAnswers) }, 0.0001, 0.00001, 0}
)

// storeDraws is how many guesses at a shared store are made.
const storeDraws = 1500

// cause is something that may bring a hazard on.
type cause struct {
	of    func(Point) bool
	prior float64
	// explains lists the failures that have it.
	explains []int
	// holds is the worlds in which it is to blame.
	holds worlds
}

// hazard is the causes that hold in some world.
type hazard []*cause

// spares returns the worlds in which a point is unharmed.
func (h hazard) spares(p Point) worlds {
	var hit worlds
	for _, c := range h {
		if c.of(p) {
			hit = hit.or(c.holds)
		}
	}
	return hit.not()
}

// in returns the causes that hold in one world.
func (h hazard) in(world int) hazard {
	return slices.DeleteFunc(slices.Clone(h), func(c *cause) bool { return !c.holds.has(world) })
}

func allOf(traits ...trait) func(Point) bool {
	return func(p Point) bool {
		for _, t := range traits {
			if !t.of(p) {
				return false
			}
		}
		return true
	}
}

// inquiry gathers the causes that the outcomes allow.
type inquiry struct {
	Outcomes
	causes []*cause
}

// suspect takes on a cause that some failure has and no passing point does, and returns whether it is only untried.
func (q *inquiry) suspect(prior float64, of func(Point) bool) (untried bool) {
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

// fitHazard draws worlds in which every failure has a cause that no passing point has.
func fitHazard(levers []events.Lever, seen Outcomes, prior odds, rng *rand.Rand) hazard {
	q, untried, settings := &inquiry{Outcomes: seen}, hazard{}, allTraits(levers)
	for i, t := range settings {
		if chance := prior.alone(levers[t.lever]); q.suspect(chance, t.of) {
			c := &cause{of: t.of}
			for w := range worldCount {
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
				q.suspect(prior.together, allOf(t, other))
			}
		}
		for lever := range levers {
			if lever != t.lever {
				q.suspect(prior.wanting, allOf(t, trait{lever: lever}))
			}
		}
	}
	for i, p := range seen.Failed {
		q.suspect(prior.wanting, atLeast(levers, p))
		// The point itself will do when nothing else does, as for a crash that came by chance.
		q.causes = append(q.causes, &cause{of: func(other Point) bool { return slices.Equal(p, other) }, prior: prior.wanting, explains: []int{i}})
	}
	if prior.sharing > 0 && len(seen.Failed) > 0 {
		q.suspectStores(levers, prior.sharing, rng)
	}
	q.drawWorlds(rng)
	return slices.DeleteFunc(append(untried, q.causes...), func(c *cause) bool { return c.holds == worlds{} })
}

// atLeast holds for a point that goes as far as p does on every lever that p moves.
func atLeast(levers []events.Lever, p Point) func(Point) bool {
	return allOf(slices.DeleteFunc(allTraits(levers), func(t trait) bool { return !t.of(p) })...)
}

// suspectStores guesses which scales draw on one store, how much each takes for a step up, and how much there is.
func (q *inquiry) suspectStores(levers []events.Lever, prior float64, rng *rand.Rand) {
	var scales []int
	for i, l := range levers {
		if l.Below != nil && *l.Below < len(l.Settings) {
			scales = append(scales, i)
		}
	}
	for n := 0; n < storeDraws && len(scales) > 1; n++ {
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
				q.suspect(prior/storeDraws*width/most, func(p Point) bool { return used(p) > size })
			}
		}
	}
}

// drawWorlds gives each failure a cause in each world. A cause gains by how unlikely the
// other failures that it explains would be without it, so that one cause is preferred to several.
func (q *inquiry) drawWorlds(rng *rand.Rand) {
	suspects, surprise := make([][]*cause, len(q.Failed)), make([]float64, len(q.Failed))
	for _, c := range q.causes {
		for _, f := range c.explains {
			suspects[f], surprise[f] = append(suspects[f], c), surprise[f]+c.prior
		}
	}
	for f, chance := range surprise {
		surprise[f] = 1 / min(max(chance, 1e-3), 1)
	}
	var weights []float64
	for w := range worldCount {
		open := slices.Clone(surprise)
		for _, f := range rng.Perm(len(suspects)) {
			if open[f] == 0 {
				continue
			}
			weights = weights[:0]
			total := 0.0
			for _, c := range suspects[f] {
				weight := c.prior
				for _, other := range c.explains {
					weight = min(weight*max(open[other], 1), 1e290)
				}
				total += weight
				weights = append(weights, total)
			}
			pick, _ := slices.BinarySearch(weights, total*rng.Float64())
			blamed := suspects[f][pick]
			blamed.holds.add(w)
			for _, other := range blamed.explains {
				open[other] = 0
			}
		}
	}
}

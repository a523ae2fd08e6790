package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// surprises and their weights are the five-point Gauss-Hermite rule for a standard normal.
var (
	surprises      = [...]float64{-2.857, -1.3556, 0, 1.3556, 2.857}
	surpriseWeight = [...]float64{0.01126, 0.22208, 0.53332, 0.22208, 0.01126}
)

const (
	// mixtures is how many blends of the promising points are considered as probes, besides those points themselves.
	mixtures = 60
	// leastChance is the lowest chance of starting that a probe may have. It rises by cautionPerFailure
	// with each recent failure, since those show that the model has the causes wrong.
	leastChance, cautionPerFailure = 0.3, 0.15
	// A blend takes a lever at random, or from another promising point, this often.
	atRandom, fromOther = 0.2, 0.4
	// riskShare discounts what a probe teaches about failures. Looking one launch ahead overrates that
	// against speed, which takes several launches to learn.
	riskShare = 0.5
)

// probe picks the launch whose result is expected to improve the final choice most, for the time that it takes.
func (a *adviser) probe(best *option, rng *rand.Rand) (point Point, answers bool) {
	near, rivals := a.neighbours(best.point), slices.Clone(a.options)
	for range mixtures {
		p, other := slices.Clone(best.point), rivals[rng.IntN(len(rivals))].point
		for lever, l := range a.Space.levers {
			switch draw := rng.Float64(); {
			case draw < atRandom:
				p[lever] = rng.IntN(len(l.Settings) + 1)
			case draw < atRandom+fromOther:
				p[lever] = other[lever]
			}
		}
		a.option(p)
	}

	f := forecast{best: best, near: near, rivals: rivals}
	now, most := f.choice(everySample, nil), math.Inf(-1)
	for _, o := range a.options {
		if !a.mayProbe(o) {
			continue
		}
		update, shifts := a.speed.update(o.point), make(map[*option]float64, len(rivals))
		for _, r := range rivals {
			shifts[r] = floats.Dot(r.contrast, update)
		}
		weigh := func(outcomes ...samples) float64 {
			risk, all := f.choice(o.serves.not(), nil)-now, 0.0
			for _, w := range outcomes {
				blind := f.choice(w, nil)
				risk, all = risk+blind, all+f.choice(w, shifts)-blind
			}
			return riskShare*risk + all
		}
		if value := weigh(o.serves); value > most {
			point, answers, most = o.point, false, value
		}
		if harmless := a.answers.unaffected(o.point); harmless != everySample {
			value := weigh(o.serves.and(harmless), o.serves.and(harmless.not()))
			if value /= 1 + a.AnswerCost; value > most {
				point, answers, most = o.point, true, value
			}
		}
	}
	return point, answers
}

func (a *adviser) mayProbe(o *option) bool {
	return o.serves.share() >= min(leastChance+cautionPerFailure*float64(a.RecentFailures), 0.9) && !holds(a.Pending, o.point) && !holds(a.Serving.Failed, o.point) && !slices.Equal(o.point, a.Stack)
}

// forecast looks one launch ahead, to the choice that would then be made.
type forecast struct {
	best   *option
	near   [][]*option
	rivals []*option
}

// choice is the expected gain of the option that would be picked on learning that the truth is among
// these samples, weighted by their share. shifts is how far each option's gain moves when a launch is one standard deviation above its prediction.
func (f forecast) choice(among samples, shifts map[*option]float64) float64 {
	if among == (samples{}) {
		return 0
	}
	type outlook [len(surprises)]float64
	of := func(o *option) (values outlook) {
		chance, shift := o.keeps.and(among).share(), shifts[o]
		for i, z := range surprises {
			values[i] = chance * (o.gain + shift*z)
		}
		return values
	}
	raise := func(most *outlook, values outlook) {
		for i := range most {
			most[i] = max(most[i], values[i])
		}
	}
	var picked outlook
	for _, o := range f.rivals {
		raise(&picked, of(o))
	}
	// The rivals are too few to hold every combination, so add up what each lever could gain by itself.
	if f.best.keeps.and(among).share() > 0.7*among.share() {
		centre := of(f.best)
		combined := centre
		for _, options := range f.near {
			most := centre
			for _, o := range options {
				raise(&most, of(o))
			}
			for i := range combined {
				combined[i] += most[i] - centre[i]
			}
		}
		raise(&picked, combined)
	}
	return floats.Dot(picked[:], surpriseWeight[:])
}

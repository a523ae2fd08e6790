package search

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// The prior of the standard deviation between launches is log-normal.
const (
	usualNoise, noiseSpread = 0.02, 1.0
	// leastNoise allows for what the terms cannot express, however quiet the host is.
	leastNoise = 0.004
)

// chain is a Gibbs sampler over which effects are real, which shape each has, and the noise. Given those the scores are
// jointly normal, so the sizes of the effects are integrated out. It works in the space of the launches, which are fewer than the terms.
type chain struct {
	rng    *rand.Rand
	curves []*curve
	spikes []*spike
	// active is how often a lever has an effect, and changed how often that effect differs from the earlier session's.
	active, changed rate
	scatter
	// blur is each launch's variance beyond those, and own counts the launches of this session, which come first.
	blur []float64
	own  int
	// residual is the scores less their prior mean, precision the inverse of their covariance, and solved the product of the two.
	residual, solved []float64
	precision        square

	factor, trial square
	scratch       []float64
}

// scatter holds two standard deviations: that between launches, and what the earlier session's have beyond it, as on a noisier host.
type scatter struct{ noise, misfit float64 }

// variance is that of one launch's error.
func (c *chain) variance(launch int, e scatter) float64 {
	return c.blur[launch] + squared(e.noise) + squared(e.misfit)*indicator(launch >= c.own)
}

// rate is the chance of a property that several effects may have. It is learnt from how many do, from a prior worth yes + no of them.
type rate struct {
	yes, no    float64
	having, of int
}

// odds are those for one of the effects, given the others.
func (r *rate) odds(has bool) float64 {
	others := float64(r.having) - indicator(has)
	return (r.yes + others) / (r.no + max(float64(r.of-1)-others, 0))
}

func (r *rate) share() float64 { return (r.yes + float64(r.having)) / (r.yes + r.no + float64(r.of)) }

func (r *rate) note(had, has bool) { r.having += int(indicator(has) - indicator(had)) }

// sweep draws everything once, given all else.
func (c *chain) sweep() {
	c.drawNoise()
	for _, i := range c.rng.Perm(len(c.curves)) {
		c.drawCurve(c.curves[i])
	}
	for _, s := range c.spikes {
		c.drawSpike(s)
	}
}

// drawNoise takes a few Metropolis steps, and works the precision out afresh, so that rounding errors do not build up.
func (c *chain) drawNoise() {
	const strides, stride = 3, 0.45
	effects := c.precision // It is free until the end.
	c.sumEffects(effects)
	fit := func(e scatter, into square) float64 {
		copy(into.cells, effects.cells)
		for _, s := range c.spikes {
			if s.ofNoise && s.size > 0 {
				into.addBlock(s.rows, s.rows, squared(s.size*e.noise))
			}
		}
		for i := range c.blur {
			into.row(i)[i] += c.variance(i, e)
		}
		return into.logDensity(c.residual, c.solved) - (squared(math.Log(e.noise/usualNoise))+squared(math.Log(e.misfit/leastNoise)))/(2*noiseSpread*noiseSpread)
	}
	now := fit(c.scatter, c.factor)
	for i := range strides {
		other, by := c.scatter, math.Exp(stride*c.rng.NormFloat64())
		if i == 0 && c.own < len(c.blur) {
			other.misfit *= by * by
		} else if other.noise *= by; other.noise < leastNoise {
			continue
		}
		if then := fit(other, c.trial); then-now > -c.rng.ExpFloat64() {
			now, c.scatter, c.factor, c.trial = then, other, c.trial, c.factor
		}
	}
	c.factor.invert(c.precision, c.trial)
	c.precision.times(c.residual, c.solved)
}

// sumEffects writes the scores' covariance from the effects whose size does not depend on the noise.
func (c *chain) sumEffects(into square) {
	clear(into.cells)
	for _, k := range c.curves {
		if k.state != (curveState{}) {
			_, cov := k.moments(k.state, c.scratch)
			for i, v := range cov {
				into.addBlock(k.rows[i/len(k.rows)], k.rows[i%len(k.rows)], v)
			}
		}
	}
	for _, s := range c.spikes {
		if !s.ofNoise && s.size > 0 {
			into.addBlock(s.rows, s.rows, squared(s.size))
		}
	}
}

// spike is one effect that is either exactly zero or normal around zero: a pair's, a change of the host's speed, or one launch's bad luck.
type spike struct {
	// rows are the launches that have it, and weight the term that it adds to, or -1.
	rows   []int
	weight int
	// size is its standard deviation, or 0 while it is absent. With ofNoise it counts in standard deviations of the noise.
	usual, size float64
	ofNoise     bool
	// rate is nil for an effect that is always present. likelier multiplies its odds, unless it is nil.
	rate     *rate
	likelier func() float64
}

func (c *chain) sd(s *spike, size float64) float64 {
	if s.ofNoise {
		return size * c.noise
	}
	return size
}

func (c *chain) drawSpike(s *spike) {
	const largeChance, large = 0.1, 4
	if s.rate == nil {
		return
	}
	size := func() float64 {
		if c.rng.Float64() < largeChance {
			return large * s.usual
		}
		return s.usual
	}
	odds := s.rate.odds(s.size > 0)
	if s.likelier != nil {
		odds *= s.likelier()
	}
	if s.size > 0 {
		c.propose(s, 0, 1/odds)
	} else {
		c.propose(s, size(), odds)
	}
	if s.size > 0 {
		c.propose(s, size(), 1)
	}
}

// propose takes a Metropolis step to another size, which the prior favours by those odds.
func (c *chain) propose(s *spike, other, odds float64) {
	if other == s.size {
		return
	}
	delta := squared(c.sd(s, other)) - squared(c.sd(s, s.size))
	b, grown := sum(c.solved, s.rows), 1+delta*c.precision.sumBlock(s.rows, s.rows)
	if odds *= math.Exp(min(delta*b*b/grown/2, 200)) / math.Sqrt(grown); grown <= 0 || c.rng.Float64() >= odds {
		return
	}
	s.rate.note(s.size > 0, other > 0)
	if s.size = other; len(s.rows) > 0 {
		column := c.scratch[:len(c.solved)]
		c.precision.sumRows(s.rows, column)
		c.precision.addOuter(-delta/grown, column, column)
		floats.AddScaled(c.solved, -delta*b/grown, column)
	}
}

func squared(x float64) float64 { return x * x }

// draw adds to each set of weights the effects' mean given the chain's state, and a random departure from it.
// mean gets the mean alone. A departure is a draw from the prior, less what launches that were drawn with it would have shown.
func (c *chain) draw(mean []float64, sets [][]float64) {
	n := len(c.solved)
	scores, solved := make([]float64, n), make([]float64, n)
	var present []*spike
	for _, s := range c.spikes {
		if s.size > 0 {
			present = append(present, s)
		}
	}
	explain := func(weights, solved []float64) {
		for _, k := range c.curves {
			k.explain(weights, solved, c.scratch)
		}
		for _, s := range present {
			if s.weight >= 0 {
				weights[s.weight] += squared(c.sd(s, s.size)) * sum(solved, s.rows)
			}
		}
	}
	for _, k := range c.curves {
		copy(mean[k.first:], k.shapes[k.state.now].mean)
	}
	explain(mean, c.solved)
	for _, weights := range sets {
		copy(weights, mean)
		for i := range scores {
			scores[i] = -math.Sqrt(c.variance(i, c.scatter)) * c.rng.NormFloat64()
		}
		for _, k := range c.curves {
			k.depart(weights, scores, c.rng, c.scratch)
		}
		for _, s := range present {
			effect := c.sd(s, s.size) * c.rng.NormFloat64()
			if addAt(scores, s.rows, -effect); s.weight >= 0 {
				weights[s.weight] += effect
			}
		}
		c.precision.times(scores, solved)
		explain(weights, solved)
	}
}

func addAt(values []float64, at []int, by float64) {
	for _, i := range at {
		values[i] += by
	}
}

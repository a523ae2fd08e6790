package search

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// curve is the effect of a numeric lever's settings, or of one setting of another lever.
type curve struct {
	// first is the weight of its first setting.
	first  int
	shapes []shape
	// rows lists the launches that have each setting. The earlier session's follow, if there is one.
	rows  [][]int
	state curveState
}

// curveState says which shape a curve has. Unless it has changed, the earlier session had the very same effects.
type curveState struct {
	now, before int
	changed     bool
}

func (k *curve) settings() int { return len(k.shapes[idle].mean) }

// moments returns the prior of the effects in a state, in the order of the rows. It may write them into scratch.
func (k *curve) moments(s curveState, scratch []float64) (mean, cov []float64) {
	n, now, before := k.settings(), &k.shapes[s.now], &k.shapes[s.before]
	if len(k.rows) == n {
		return now.mean, now.cov
	}
	mean, cov = scratch[:2*n], scratch[2*n:2*n+4*n*n]
	copy(mean, now.mean)
	copy(mean[n:], before.mean)
	shared := indicator(!s.changed)
	for i := range n {
		upper, lower := cov[2*n*i:], cov[2*n*(n+i):]
		for j := range n {
			v := now.cov[n*i+j]
			upper[j], upper[n+j], lower[j], lower[n+j] = v, shared*v, shared*v, before.cov[n*i+j]
		}
	}
	return mean, cov
}

// drawCurve draws its shape, and then whether and how it has changed since the earlier session.
func (c *chain) drawCurve(k *curve) {
	c.choose(k, func(shape int) curveState {
		if k.state.changed {
			return curveState{k.state.now, shape, true}
		}
		return curveState{shape, shape, false}
	}, len(k.shapes))
	if len(k.rows) > k.settings() {
		c.choose(k, func(shape int) curveState {
			if shape == len(k.shapes) {
				return curveState{k.state.before, k.state.before, false}
			}
			return curveState{shape, k.state.before, true}
		}, len(k.shapes)+1)
	}
}

// choose moves a curve to one of n states, its own among them, in proportion to how well each explains the launches.
func (c *chain) choose(k *curve, state func(int) curveState, n int) {
	activeOdds, changedOdds := c.active.odds(k.state.now != idle), c.changed.odds(k.state.changed)
	chance := func(shape int) float64 {
		if shape == idle {
			return 1 / (1 + activeOdds)
		}
		return k.shapes[shape].chance * activeOdds / (1 + activeOdds)
	}
	m := c.newMove(k)
	picked, total := k.state, 0.0
	for i := range n {
		s := state(i)
		weight := chance(s.now)
		if s.changed {
			weight *= changedOdds * chance(s.before)
		}
		if s != k.state {
			weight *= m.likelihoodRatio(s)
		}
		if total += weight; c.rng.Float64()*total < weight {
			picked = s
		}
	}
	if picked != k.state {
		m.apply(c, picked)
		c.active.note(k.state.now != idle, picked.now != idle)
		c.changed.note(k.state.changed, picked.changed)
		k.state = picked
	}
}

// move works out what another state of one curve does to the likelihood, in the small space of that curve's settings.
// With Z for the launches' settings, P for the precision and r for the residual, a is Z'PZ and b is Z'Pr.
type move struct {
	*curve
	a square
	b []float64
	// mean and cov are the present prior, and shift and delta what another state adds to them.
	mean, cov, shift []float64
	delta, system    square
	rest, free       []float64
}

func (c *chain) newMove(k *curve) move {
	n, free := len(k.rows), c.scratch
	take := func(count int) (taken []float64) {
		taken, free = free[:count], free[count:]
		return taken
	}
	m := move{curve: k, a: square{n, take(n * n)}, b: take(n), shift: take(n), rest: take(n), delta: square{n, take(n * n)}, system: square{n, take(n * n)}}
	m.mean, m.cov = k.moments(k.state, take(n+n*n))
	for i, rows := range k.rows {
		m.b[i] = sum(c.solved, rows)
		for j, others := range k.rows[:i+1] {
			v := c.precision.sumBlock(rows, others)
			m.a.cells[n*i+j], m.a.cells[n*j+i] = v, v
		}
	}
	m.free = free
	return m
}

// towards sets shift and delta for a state, rest to b - a·shift, and system to I + delta·a.
func (m *move) towards(s curveState) {
	n := m.a.n
	mean, cov := m.moments(s, m.free)
	for i, v := range cov {
		m.delta.cells[i] = v - m.cov[i]
	}
	for i, v := range mean {
		m.shift[i] = v - m.mean[i]
	}
	for i := range n {
		m.rest[i] = m.b[i] - dot(m.a.row(i), m.shift)
		delta, system := m.delta.row(i), m.system.row(i)
		for j := range system {
			system[j] = dot(delta, m.a.row(j))
		}
		system[i]++
	}
}

func (m *move) likelihoodRatio(s curveState) float64 {
	m.towards(s)
	pull := m.free[:m.a.n]
	m.delta.times(m.rest, pull)
	determinant := m.system.solve(pull, 1)
	if determinant <= 0 { // Only rounding can cause it.
		return 0
	}
	return math.Exp(min((dot(m.shift, m.b)+dot(m.shift, m.rest)+dot(m.rest, pull))/2, 600)) / math.Sqrt(determinant)
}

// apply updates the chain for the state by the Woodbury identity.
func (m *move) apply(c *chain, s curveState) {
	m.towards(s)
	n, launches := m.a.n, len(c.solved)
	m.system.solve(m.delta.cells, n)
	column := func(i int) []float64 { return m.free[i*launches : (i+1)*launches] }
	for i, rows := range m.rows {
		c.precision.sumRows(rows, column(i))
		addAt(c.residual, rows, -m.shift[i])
	}
	mixed := column(n)
	for i, rows := range m.rows {
		if len(rows) == 0 {
			continue
		}
		clear(mixed)
		for j, by := range m.delta.row(i) {
			floats.AddScaled(mixed, by, column(j))
		}
		c.precision.addOuter(-1, column(i), mixed)
		floats.AddScaled(c.solved, -m.shift[i]-dot(m.delta.row(i), m.rest), column(i))
	}
}

// explain adds to the weights what the launches say of this curve. solved is the precision times their scores.
func (k *curve) explain(weights, solved, scratch []float64) {
	if k.state.now == idle {
		return
	}
	n := k.settings()
	seen := scratch[:n]
	clear(seen)
	for i, rows := range k.rows {
		if i < n || !k.state.changed {
			seen[i%n] += sum(solved, rows)
		}
	}
	for i := range n {
		weights[k.first+i] += dot(k.shapes[k.state.now].cov[i*n:(i+1)*n], seen)
	}
}

// depart draws a departure from the shape's mean, adds it to the weights, and takes it from the scores of the launches that have it.
func (k *curve) depart(weights, scores []float64, rng *rand.Rand, scratch []float64) {
	if k.state.now == idle && k.state.before == idle {
		return
	}
	n := k.settings()
	effects := scratch[:n]
	drawFrom := func(shape int) {
		clear(effects)
		for _, way := range k.shapes[shape].ways {
			z := rng.NormFloat64()
			for i, v := range way {
				effects[i] += z * v
			}
		}
	}
	drawFrom(k.state.now)
	for i, effect := range effects {
		weights[k.first+i] += effect
	}
	for i, rows := range k.rows {
		if i == n && k.state.changed {
			drawFrom(k.state.before)
		}
		addAt(scores, rows, -effects[i%n])
	}
}

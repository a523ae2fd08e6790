package search

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// The prior beyond the levers' own shapes, in log ratios.
const (
	// A space has about pairsPerLever pairs that help or hinder each other for each lever, by about pairEffect.
	pairsPerLever, pairEffect = 0.4, 0.03
	// Once a launch has gained more than usualGain, all effects are expected to be larger, by up to mostSize times.
	usualGain, mostSize = 0.45, 4
	// restEffect is that of all else in a launch.
	restEffect = 0.5
	// The host's speed may change by driftSize times its noise after the baseline, and then every driftEvery launches.
	driftSize, driftEvery = 1.0, 4
	// One launch in luckEvery is off by luckSize times the noise.
	luckSize, luckEvery = 4.0, 40
	// A cliff hides what the other settings do. So a score that is further than that below the baseline's gets extra noise, at this rate.
	cliff, cliffBlur = 0.25, 0.1
)

const (
	// The chain sweeps burnIn times, and then once for each of the states from which the weights are drawn.
	burnIn, states = 16, 64
	// Before a decision that is not taken back, it warms up thoroughness times as long, and each draw has a state of its own.
	thoroughness = 3
	// Beyond manyLaunches a sweep is dear and the posterior narrow, so the chain is shorter.
	manyLaunches = 100
)

// speed is the posterior of the model of the score.
type speed struct {
	*terms
	// draws has a set of weights for each of the failure models' samples.
	draws [][]float64
	mean  []float64
	cov   square
	// noise is the standard deviation between launches.
	noise float64
	// changed is the share of the effects that differ from the earlier session's.
	changed float64
}

func fitSpeed(e Evidence, rng *rand.Rand) *speed {
	m := &speed{terms: newTerms(e.Space.levers)}
	c, p := newChain(e, m.terms, rng), m.count()
	kept, warmUp := states, burnIn
	if e.Thorough {
		kept, warmUp = sampleCount, thoroughness*burnIn
	}
	for n := len(c.residual); n > manyLaunches && kept > burnIn; n = n * 4 / 5 {
		kept, warmUp = kept/2, max(warmUp/2, burnIn)
	}
	for range warmUp {
		c.sweep()
	}
	cells := make([]float64, sampleCount*p)
	m.draws, m.mean, m.cov = slices.Collect(slices.Chunk(cells, p)), make([]float64, p), newSquare(p)
	mean, used := make([]float64, p), make([]int, 0, p)
	// The covariance is that of the states' means, and that of the draws around their own state's. Most weights of a draw are zero.
	spread := func(weights, around []float64, by float64) {
		for n, i := range used {
			row, d := m.cov.row(i), by*(weights[i]-around[i])
			for _, j := range used[:n+1] {
				row[j] += d * (weights[j] - around[j])
			}
		}
	}
	zero := make([]float64, p)
	for sets := range slices.Chunk(m.draws, sampleCount/kept) {
		c.sweep()
		clear(mean)
		c.draw(mean, sets)
		floats.AddScaled(m.mean, 1/float64(kept), mean)
		m.noise, m.changed = m.noise+c.noise/float64(kept), m.changed+c.changed.share()/float64(kept)
		used = used[:0]
		for i, w := range sets[0] {
			if w != 0 {
				used = append(used, i)
			}
		}
		spread(mean, zero, 1/float64(kept))
		for _, weights := range sets {
			spread(weights, mean, 1.0/sampleCount)
		}
	}
	for i := range p {
		for j := range i + 1 {
			m.cov.row(i)[j] -= m.mean[i] * m.mean[j]
			m.cov.row(j)[i] = m.cov.row(i)[j]
		}
	}
	return m
}

// newChain lays out every effect that the launches may show. The earlier session's launches follow this one's.
func newChain(e Evidence, t *terms, rng *rand.Rand) *chain {
	own, all := len(e.Launches), slices.Concat(e.Launches, e.Earlier.Launches)
	n := len(all)
	c := &chain{
		rng: rng, active: rate{yes: 2, no: 2}, changed: e.Earlier.changeRate(), scatter: scatter{max(e.Noise.SD, usualNoise), leastNoise}, own: own,
		solved: make([]float64, n), precision: newSquare(n), factor: newSquare(n), trial: newSquare(n),
	}
	// having lists the launches that have each weight, in this session and in the earlier one.
	having := [2][][]int{make([][]int, t.count()), make([][]int, t.count())}
	for i, l := range all {
		session, score := 1, l.Score
		if i < own {
			session, score = 0, l.Score-all[0].Score
		}
		for _, w := range t.of(l.Point) {
			having[session][w] = append(having[session][w], i)
		}
		c.residual, c.blur = append(c.residual, score), append(c.blur, squared(cliffBlur*max(-score-cliff, 0))+squared(l.Doubt))
	}
	// Where only large gains are wanted, those are the ones to look for. And a space that has shown a huge gain has larger effects of every kind.
	size := max(1, e.MinGain/usualEffect, min(squared(slices.Max(c.residual)/usualGain), mostSize))
	c.addPairs(t, c.addCurves(e, t, having, n > own, size), having, n > own, size)
	c.addHost(e.Launches, 0, t.level, e.RestKey)
	c.addHost(e.Earlier.Launches, own, -1, "")
	widest := 1
	for _, k := range c.curves {
		widest = max(widest, len(k.rows))
	}
	c.scratch = make([]float64, 5*widest*(widest+1)+(widest+1)*n)
	return c
}

// addCurves adds the levers' own effects, all present at first. It returns the curve of each direction.
func (c *chain) addCurves(e Evidence, t *terms, having [2][][]int, earlier bool, size float64) []*curve {
	byDirection, alone := make([]*curve, len(t.leverOf)), settingShapes(size)
	for lever, l := range e.Space.levers {
		for i := range l.Settings {
			if l.Below == nil || i == 0 {
				k := &curve{first: t.first[lever] + i, shapes: alone, state: curveState{now: 1, before: 1}}
				if l.Below != nil {
					k.shapes = scaleShapes(l, size)
				}
				if k.rows = slices.Clone(having[0][k.first:][:k.settings()]); earlier {
					k.rows = append(k.rows, having[1][k.first:][:k.settings()]...)
				}
				c.curves = append(c.curves, k)
			}
			if d := t.direction[lever][i+1]; d >= 0 {
				byDirection[d] = c.curves[len(c.curves)-1]
			}
		}
	}
	c.active.having, c.active.of, c.changed.of = len(c.curves), len(c.curves), len(c.curves)
	return byDirection
}

// addPairs adds the effects of two directions together. Levers that do nothing alone seldom have one.
func (c *chain) addPairs(t *terms, curves []*curve, having [2][][]int, earlier bool, size float64) {
	const known, mostOdds = 3, 0.15
	pairs, gone := &rate{yes: known}, &rate{}
	byActive := [...]float64{0.1, 0.8, 1.6}
	for a := range curves {
		for b := range a {
			if t.leverOf[a] == t.leverOf[b] {
				continue
			}
			pairs.of++
			add := func(rows []int, weight int, share func() float64) {
				c.spikes = append(c.spikes, &spike{rows: rows, weight: weight, usual: size * pairEffect, rate: pairs, likelier: func() float64 {
					return share() * byActive[min(curves[a].state.now, 1)+min(curves[b].state.now, 1)]
				}})
			}
			w := t.pair(a, b)
			if !earlier {
				add(having[0][w], w, func() float64 { return 1 })
				continue
			}
			add(slices.Concat(having[0][w], having[1][w]), w, func() float64 { return 1 - c.changed.share() })
			add(having[0][w], w, c.changed.share)
			add(having[1][w], -1, c.changed.share)
			c.spikes[len(c.spikes)-1].rate = gone // What only the earlier session had says nothing of how many there are now.
		}
	}
	pairs.no = known / min(pairsPerLever*float64(len(t.first))/float64(max(pairs.of, 1)), mostOdds)
	*gone = *pairs
}

// addHost adds what changes the speed of one session's launches besides the levers. They are the rows from first on.
// What would also hold for the next launch, on a stack with that key, goes into the weight.
func (c *chain) addHost(launches []Launch, first, weight int, restKey string) {
	drifts, lucks := &rate{yes: 0.5, no: 2}, &rate{yes: 1, no: luckEvery}
	rows, rests := make([]int, len(launches)), map[string]*spike{}
	for i, l := range launches {
		rows[i] = first + i
		if rests[l.RestKey] == nil {
			rests[l.RestKey] = &spike{weight: -1, size: restEffect}
			c.spikes = append(c.spikes, rests[l.RestKey])
		}
		rests[l.RestKey].rows = append(rests[l.RestKey].rows, first+i)
		if i%driftEvery == 2 {
			c.spikes, drifts.of = append(c.spikes, &spike{rows: rows[i:], weight: weight, usual: driftSize, ofNoise: true, rate: drifts}), drifts.of+1
		}
		c.spikes, lucks.of = append(c.spikes, &spike{rows: rows[i : i+1], weight: -1, usual: luckSize, ofNoise: true, rate: lucks}), lucks.of+1
	}
	if rest := rests[restKey]; rest != nil {
		rest.weight = weight
	}
}

// covariances returns the covariance of each weight with a contrast.
func (m *speed) covariances(c contrast) []float64 {
	with := make([]float64, m.count())
	m.cov.sumRows(c.plus, with)
	for _, w := range c.minus {
		floats.Sub(with, m.cov.row(w))
	}
	return with
}

func (m *speed) variance(c contrast) float64 { return max(c.under(m.covariances(c)), 0) }

// surprise is the variance of a launch with those weights around its prediction.
func (m *speed) surprise(weights []int) float64 {
	return max(m.cov.sumBlock(weights, weights), 0) + m.noise*m.noise
}

// launch lists the weights of a launch of p that runs now.
func (m *speed) launch(p Point) []int { return append(m.of(p), m.level) }

// expect narrows the covariance by a launch whose result is not in yet.
func (m *speed) expect(p Point) {
	weights := m.launch(p)
	with := m.covariances(contrast{plus: weights})
	m.cov.addOuter(-1/m.surprise(weights), with, with)
}

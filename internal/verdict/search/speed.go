package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// The prior, in log ratios. Each group of terms then learns a scale of its own,
// since most flags do little and a few do much.
const (
	leverScale = 0.035
	pairScale  = 0.012
	// The weights are how many terms' worth of evidence each prior scale counts for.
	priorWeight = 1.5
	pairWeight  = 2.0
)

const (
	restScale = 0.5
	// The host may drift by driftScale times its noise every driftEvery launches.
	driftScale, driftEvery = 0.3, 10
	// maxPaired bounds the directions whose pairs get a term.
	maxPaired = 24
	// leastNoise allows for what the terms cannot express, however quiet the host is.
	leastNoise = 0.004
	fitRounds  = 6
)

// speed is the posterior of a linear model of the score.
type speed struct {
	// terms come first among the weights. Those for the rest of the launch and for the drift follow, and cancel in a comparison.
	terms []term
	// setting holds the features of the rest of the launch and of the drift for a launch that runs now.
	setting []float64
	// ofLever lists the terms that depend on each lever.
	ofLever [][]int
	mean    []float64
	cov     *mat.SymDense
	noise   float64
}

// term is a product of one factor or two.
type term struct {
	factors []factor
	group   int
}

// factor gives a value to each level of a lever.
type factor struct {
	lever  int
	values []float64
}

func (t term) at(p Point) float64 {
	v := 1.0
	for _, f := range t.factors {
		v *= f.values[p[f.lever]]
	}
	return v
}

// group is the prior scale that some weights share.
type group struct{ scale, weight float64 }

// design lists the terms: a step for each setting, a slope for each numeric lever, and a product for each pair of directions.
func (s *Space) design(size float64) (terms []term, groups []group) {
	var directions []factor
	for i, l := range s.levers {
		shape := func(value func(level int) float64) factor {
			f := factor{i, make([]float64, len(l.Settings)+1)}
			for level := range f.values {
				f.values[level] = value(level)
			}
			return f
		}
		for _, t := range levelRanges(i, l) {
			step := shape(func(level int) float64 { return indicator(t.from <= level && level <= t.to) })
			if terms = append(terms, term{[]factor{step}, i}); l.Below == nil {
				directions = append(directions, step)
			}
		}
		if l.Below != nil {
			slope := shape(func(level int) float64 {
				n := float64(steps(l, level))
				return math.Copysign(math.Sqrt(math.Abs(n)), n)
			})
			terms, directions = append(terms, term{[]factor{slope}, i}), append(directions, slope)
		}
		groups = append(groups, group{size * leverScale, priorWeight})
	}
	directions = directions[:min(len(directions), maxPaired)]
	for i, a := range directions {
		for _, b := range directions[:i] {
			if a.lever != b.lever {
				terms, groups = append(terms, term{[]factor{a, b}, len(groups)}), append(groups, group{size * pairScale, pairWeight})
			}
		}
	}
	return terms, groups
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func fitSpeed(e Evidence) *speed {
	// Where only large gains can be proven or are wanted, those are the ones to look for.
	terms, groups := e.Space.design(max(1, e.Noise.SD/leverScale, e.MinGain/leverScale))
	m := &speed{terms: terms, ofLever: make([][]int, len(e.Space.levers)), noise: max(e.Noise.SD, leastNoise)}
	var member []int
	for i, t := range terms {
		member = append(member, t.group)
		for _, f := range t.factors {
			m.ofLever[f.lever] = append(m.ofLever[f.lever], i)
		}
	}
	var rests []string
	for _, l := range e.Launches {
		if !slices.Contains(rests, l.RestKey) {
			rests, member = append(rests, l.RestKey), append(member, len(groups))
		}
	}
	groups = append(groups, group{restScale, 10}, group{driftScale * m.noise, 4})
	drifts := (len(e.Launches) - 1) / driftEvery
	for range drifts {
		member = append(member, len(groups)-1)
	}

	x, y := mat.NewDense(len(e.Launches), len(member), nil), make([]float64, len(e.Launches))
	for i, l := range e.Launches {
		row := x.RawRowView(i)
		for j, t := range terms {
			row[j] = t.at(l.Point)
		}
		row[len(terms)+slices.Index(rests, l.RestKey)] = 1
		for d := range min(i/driftEvery, drifts) {
			row[len(terms)+len(rests)+d] = 1
		}
		y[i] = l.Score - e.Launches[0].Score
	}
	m.setting = slices.Clone(x.RawRowView(len(y) - 1)[len(terms):])
	for i, rest := range rests {
		m.setting[i] = indicator(rest == e.RestKey)
	}
	m.regress(x, y, member, groups, max(e.Noise.DF, 1))
	return m
}

// regress finds the weights, and by expectation and maximisation the groups' scales and the noise.
// It solves in the space of the launches, which are fewer than the terms.
func (m *speed) regress(x *mat.Dense, y []float64, member []int, groups []group, noiseWeight float64) {
	n, p := x.Dims()
	scales, priorNoise := make([]float64, p), m.noise
	for j, g := range member {
		scales[j] = groups[g].scale
	}
	var scaled, gain mat.Dense
	for round := 0; ; round++ {
		scaled.Apply(func(_, j int, v float64) float64 { return v * scales[j] }, x)
		var k mat.SymDense
		k.SymOuterK(1, &scaled)
		for i := range n {
			k.SetSym(i, i, k.At(i, i)+m.noise*m.noise)
		}
		var chol mat.Cholesky
		var solved mat.VecDense
		// The noise on the diagonal keeps k positive definite, and a warning about its condition does no harm.
		chol.Factorize(&k)
		_ = chol.SolveTo(&gain, &scaled)
		_ = chol.SolveVecTo(&solved, mat.NewVecDense(n, y))

		m.mean = make([]float64, p)
		settled := make([]float64, p) // the share of each weight's variance that the launches remove
		for i := range n {
			row, gains := scaled.RawRowView(i), gain.RawRowView(i)
			for j := range p {
				m.mean[j] += scales[j] * gains[j] * y[i]
				settled[j] += row[j] * gains[j]
			}
		}
		if round == fitRounds {
			break
		}
		squares, counts := make([]float64, len(groups)), make([]float64, len(groups))
		for j, g := range member {
			squares[g], counts[g] = squares[g]+m.mean[j]*m.mean[j], counts[g]+settled[j]
		}
		for j, g := range member {
			prior := groups[g]
			scales[j] = math.Sqrt((prior.weight*prior.scale*prior.scale + squares[g]) / (prior.weight + counts[g]))
		}
		residual := m.noise * m.noise * mat.Norm(&solved, 2)
		m.noise = math.Sqrt((noiseWeight*priorNoise*priorNoise + residual*residual) / (noiseWeight + float64(n) - floats.Sum(settled)))
	}

	var removed mat.Dense
	removed.Mul(scaled.T(), &gain)
	m.cov = mat.NewSymDense(p, nil)
	for i := range p {
		for j := i; j < p; j++ {
			m.cov.SetSym(i, j, scales[i]*scales[j]*(indicator(i == j)-removed.At(i, j)))
		}
	}
}

func (m *speed) features(p Point) []float64 {
	row := make([]float64, len(m.terms), len(m.mean))
	for i, t := range m.terms {
		row[i] = t.at(p)
	}
	return append(row, m.setting...)
}

// contrast returns the features of p less those of from.
func (m *speed) contrast(p, from Point) []float64 {
	row := m.features(p)
	floats.Sub(row, m.features(from))
	return row
}

func (m *speed) variance(features []float64) float64 { return max(m.covariance(features, features), 0) }

func (m *speed) covariance(a, b []float64) float64 {
	return mat.Inner(mat.NewVecDense(len(a), a), m.cov, mat.NewVecDense(len(b), b))
}

// update returns how far the weights move for each standard deviation by which a launch of p differs from its prediction.
func (m *speed) update(p Point) []float64 {
	features, shift := m.features(p), make([]float64, len(m.mean))
	mat.NewVecDense(len(shift), shift).MulVec(m.cov, mat.NewVecDense(len(features), features))
	floats.Scale(1/math.Sqrt(max(floats.Dot(shift, features), 0)+m.noise*m.noise), shift)
	return shift
}

// expect narrows the posterior by a launch whose result is not in yet.
func (m *speed) expect(p Point) {
	m.cov.SymRankOne(m.cov, -1, mat.NewVecDense(len(m.mean), m.update(p)))
}

// draws returns n sets of weights from the posterior.
func (m *speed) draws(n int, rng *rand.Rand) [][]float64 {
	padded := mat.NewSymDense(len(m.mean), nil)
	padded.CopySym(m.cov)
	for i := range m.mean {
		padded.SetSym(i, i, padded.At(i, i)+1e-9)
	}
	var chol mat.Cholesky
	if !chol.Factorize(padded) {
		return [][]float64{m.mean}
	}
	all := make([][]float64, n)
	for i := range all {
		all[i] = make([]float64, len(m.mean))
		for j := range all[i] {
			all[i][j] = rng.NormFloat64()
		}
		v := mat.NewVecDense(len(m.mean), all[i])
		v.MulVec(chol.RawU().T(), mat.VecDenseCopyOf(v))
		floats.Add(all[i], m.mean)
	}
	return all
}

// part is the sum of the terms that depend on one lever.
func (m *speed) part(weights []float64, p Point, lever int) float64 {
	sum := 0.0
	for _, i := range m.ofLever[lever] {
		sum += weights[i] * m.terms[i].at(p)
	}
	return sum
}

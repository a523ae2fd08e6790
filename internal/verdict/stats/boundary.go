package stats

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mathext"
)

const (
	// minPairs is when the test first looks at the evidence. One pair cannot tell a gain from one slow launch of the anchor.
	minPairs = 2
	// minFallbackPairs is when it first also looks with the statistics that are robust to one outlying launch.
	minFallbackPairs = 4
	// fallbackShare is the part of Alpha that those looks spend.
	fallbackShare = 0.06
	// boundarySteps and boundaryNodes give a boundary to about five digits.
	boundarySteps = 20
	boundaryNodes = 32
)

// design is all that the boundaries depend on.
type design struct {
	alpha    float64
	maxPairs int
	// df is the degrees of freedom of the borrowed noise.
	df int
}

func (t Test) design(noise Noise) design {
	return design{alpha: t.Alpha, maxPairs: max(t.MaxPairs, minPairs), df: int(noise.DF)}
}

// boundaries holds what a t statistic must reach, by number of pairs.
type boundaries struct {
	// pooled is for the statistic that borrows noise.
	pooled []float64
	// own is for the statistic that borrows none.
	own []float64
	// lessOne is for the pooled statistic of all the pairs but one.
	lessOne []float64
}

// solved remembers boundaries, since a gate asks for the same few after every event.
var solved sync.Map

func (d design) boundaries() *boundaries {
	if b, ok := solved.Load(d); ok {
		return b.(*boundaries)
	}
	b := d.solve()
	solved.Store(d, b)
	return b
}

// solve shares Alpha equally among the looks. The chance of ever crossing is at
// most the sum, over looks, of crossing there but not at the look before
// (the Hunter-Worsley bound), so each boundary follows from the previous one.
func (d design) solve() *boundaries {
	n := d.maxPairs + 1
	b := &boundaries{pooled: make([]float64, n), own: make([]float64, n), lessOne: make([]float64, n)}
	alpha := d.alpha
	if d.maxPairs >= minFallbackPairs {
		alpha *= 1 - fallbackShare
	}
	share := alpha / float64(d.maxPairs-minPairs+1)
	b.pooled[minPairs] = upperT(share, float64(d.df+minPairs-1))
	for k := minPairs + 1; k <= d.maxPairs; k++ {
		// Ignoring the previous look gives a boundary that is too high.
		b.pooled[k] = bisect(boundarySteps, 0, upperT(share, float64(d.df+k-1)), func(t float64) bool {
			return newCrossing(k, d.df, b.pooled[k-1], t) <= share
		})
	}
	for k := minFallbackPairs; k <= d.maxPairs; k++ {
		// Half of a look's share is for its own noise, and half for the k ways to leave a pair out.
		share := d.alpha * fallbackShare / float64(d.maxPairs-minFallbackPairs+1) / 2
		b.own[k] = upperT(share, float64(k-1))
		b.lessOne[k] = upperT(share/float64(k), float64(d.df+k-2))
	}
	return b
}

// newCrossing is the chance, with no true effect, that the pooled statistic is
// under previous after k-1 pairs and over next after k.
//
// The first k-1 pairs and the borrowed noise make a normal vector of n = df+k-1
// dimensions, and the statistic depends only on the cosine u between that vector
// and the direction of a gain. One more pair tilts the vector by an independent
// angle φ with density proportional to cos(φ)^(n-1), and makes the cosine
// a·u·cos φ + b·sin φ. What remains is one integral over φ.
func newCrossing(k, df int, previous, next float64) float64 {
	n := float64(df + k - 1)
	a, b := math.Sqrt(float64(k-1)/float64(k)), math.Sqrt(1/float64(k))
	from, to := previous/math.Sqrt(n-1+previous*previous), next/math.Sqrt(n+next*next)
	reach := math.Hypot(a*from, b)
	if to >= reach {
		return 0
	}
	above := func(u float64) float64 {
		tail := mathext.RegIncBeta((n-1)/2, 0.5, min(max(1-u*u, 0), 1)) / 2
		if u < 0 {
			return 1 - tail
		}
		return tail
	}
	crossed := above(from)
	density := func(phi float64) float64 {
		sin, cos := math.Sincos(phi)
		return math.Pow(cos, n-1) * (above((to-b*sin)/(a*cos)) - crossed)
	}
	// Only these angles carry a cosine under from to one over to. Beyond ten
	// standard deviations the density is nothing, and would only waste nodes.
	rise, lead := math.Asin(to/reach), math.Atan2(a*from, b)
	limit := min(math.Pi/2, 10/math.Sqrt(n-1))
	low, high := max(rise-lead, -limit), min(math.Pi-rise-lead, limit)
	if low >= high {
		return 0
	}
	return quad.Fixed(density, low, high, boundaryNodes, quad.Legendre{}, 0) / mathext.Beta(n/2, 0.5)
}

// bisect finds where enough turns true between low and high, and errs towards
// high. Its steps are counted, so that every processor takes the same ones.
func bisect(steps int, low, high float64, enough func(float64) bool) float64 {
	for range steps {
		if mid := (low + high) / 2; enough(mid) {
			high = mid
		} else {
			low = mid
		}
	}
	return high
}

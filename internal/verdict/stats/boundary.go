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
	// evenLooks is up to how many pairs the looks share Alpha equally.
	evenLooks = 12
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
	// even shares alpha equally among all the looks, however many there are.
	even bool
	// screened counts the screen as one more pair.
	screened bool
}

func (t Test) design(noise Noise) design {
	return design{alpha: t.Alpha, maxPairs: max(t.MaxPairs, minPairs), df: int(noise.DF), even: t.Version1}
}

// boundaries holds what a t statistic must reach at the looks of a design. Most tests stop long before their last look,
// so a boundary is solved when it is first asked for.
type boundaries struct {
	design
	// weights holds the looks' weights in all, and those of the looks that also have the robust statistics.
	weights, fallbackWeights float64

	mu     sync.Mutex
	solved []bars
}

// designs remembers boundaries, since a gate asks for the same few after every event.
var designs sync.Map

func (d design) boundaries() *boundaries {
	if b, ok := designs.Load(d); ok {
		return b.(*boundaries)
	}
	b := &boundaries{design: d}
	for k := minPairs; k <= d.maxPairs; k++ {
		if b.weights += d.weight(k); k >= minFallbackPairs {
			b.fallbackWeights += d.weight(k)
		}
	}
	designs.Store(d, b)
	return b
}

// weight is a look's claim on alpha. After the first few it falls as 1/k, so that a long test can still decide early.
func (d design) weight(k int) float64 {
	if d.even || k <= evenLooks {
		return 1
	}
	return evenLooks / float64(k)
}

// size is how many log ratios the statistic has after k pairs.
func (d design) size(k int) int {
	if d.screened {
		return k + 1
	}
	return k
}

// bars holds the boundaries after some number of pairs.
type bars struct {
	// all is for the statistic of every pair.
	all float64
	// own is for the robust statistic that borrows no noise, and lessOne for the one that leaves a pair out.
	own, lessOne float64
}

// at returns the boundaries after k pairs. The chance of ever crossing is at most the sum, over looks, of crossing
// there but not at the look before (the Hunter-Worsley bound), so each boundary follows from the previous one.
func (b *boundaries) at(k int) bars {
	b.mu.Lock()
	defer b.mu.Unlock()
	for minPairs+len(b.solved) <= k {
		b.solved = append(b.solved, b.solve(minPairs+len(b.solved)))
	}
	return b.solved[k-minPairs]
}

func (b *boundaries) solve(k int) (l bars) {
	alpha := b.alpha
	if b.maxPairs >= minFallbackPairs {
		alpha *= 1 - fallbackShare
	}
	n, share := b.size(k), alpha*b.weight(k)/b.weights
	if l.all = upperT(share, float64(b.df+n-1)); k > minPairs { // Ignoring the previous look gives a boundary that is too high.
		previous := b.solved[k-1-minPairs].all
		l.all = bisect(boundarySteps, 0, l.all, func(t float64) bool { return newCrossing(n, b.df, previous, t) <= share })
	}
	if k >= minFallbackPairs {
		// Half of a look's share is for its own noise, and half for the k ways to leave a pair out.
		share := b.alpha * fallbackShare * b.weight(k) / b.fallbackWeights / 2
		l.own, l.lessOne = upperT(share, float64(k-1)), upperT(share/float64(k), float64(b.df+n-2))
	}
	return l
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

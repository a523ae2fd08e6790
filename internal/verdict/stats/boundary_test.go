package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// The values are SciPy's, by adaptive quadrature over the earlier statistic
// rather than over the angle that newCrossing uses.
func TestBoundariesMatchAnIndependentIntegration(t *testing.T) {
	for d, want := range map[design][]float64{
		{alpha: 0.01, maxPairs: 8, df: 3}:  {6.62952, 5.21949, 4.54681, 4.14029, 3.86581, 3.6672, 3.51633},
		{alpha: 0.01, maxPairs: 8, df: 24}: {3.33175, 3.19977, 3.12707, 3.07196, 3.02606, 2.98636, 2.95129},
		{alpha: 0.05, maxPairs: 3, df: 3}:  {2.77645, 2.23777},
	} {
		var got []float64
		for k := minPairs; k <= d.maxPairs; k++ {
			got = append(got, d.boundaries().at(k).all)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-3)); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", d, diff)
		}
	}
	near(t, "a far quantile", upperT(1e-9, 4), 234.02761040611892)
}

func TestEveryBoundaryLiesBetweenOneLookAndBonferroni(t *testing.T) {
	for _, alpha := range []float64{1e-6, 0.01, 0.49} {
		for _, maxPairs := range []int{2, 3, 8, 200} {
			for _, df := range []int{0, 3, 24} {
				b := design{alpha: alpha, maxPairs: maxPairs, df: df}.boundaries()
				for k := minPairs; k <= maxPairs; k++ {
					tail := tailT(b.at(k).all, float64(df+k-1))
					if ok := tail <= alpha*1.0001 && tail >= 0.9*alpha*b.weight(k)/b.weights; !ok {
						t.Fatalf("alpha %g, %d of %d pairs, df %d: boundary %g has a tail of %g", alpha, k, maxPairs, df, b.at(k).all, tail)
					}
				}
			}
		}
	}
}

// With no screen and no giving up, and with the noise estimated as in a session,
// each end of the interval misses the truth at most Alpha of the time, and not
// much less: a test that never decides would hold any rate. That is so however noisy the candidate is.
func TestTheTestAloneHoldsAlpha(t *testing.T) {
	for _, c := range []struct {
		alpha                    float64
		maxPairs, launches, runs int
		noisier                  float64
	}{
		{0.01, 10, 2, 30_000, 1}, {0.01, 10, 32, 20_000, 1}, {0.05, 2, 4, 10_000, 1}, {0.05, 4, 8, 10_000, 1}, {0.1, 40, 12, 2_000, 1},
		{0.01, 10, 32, 20_000, 2}, {0.01, 10, 32, 20_000, 4}, {0.05, 10, 32, 5_000, 100},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(7, 0))
			test := Test{Alpha: c.alpha, MinGain: math.Inf(-1), MaxPairs: c.maxPairs}
			decided := map[Decision]float64{}
			for range c.runs {
				noise := EstimateNoise([][]float64{normals(rng, c.launches, 0.02)})
				result, _ := run(test, normals(rng, c.maxPairs, 0.02*math.Hypot(1, c.noisier)), noise)
				decided[result.Decision]++
			}
			slack := 2 * math.Sqrt(c.alpha/float64(c.runs))
			for _, d := range []Decision{Proven, Regressed} {
				if rate := decided[d] / float64(c.runs); rate > c.alpha+slack || rate < 0.15*c.alpha {
					t.Errorf("%v at a rate of %.4f", d, rate)
				}
			}
		})
	}
}

func BenchmarkSolveBoundaries(b *testing.B) {
	for _, maxPairs := range []int{8, 100} {
		b.Run(fmt.Sprint(maxPairs), func(b *testing.B) {
			for b.Loop() {
				designs.Clear()
				design{alpha: 0.01, maxPairs: maxPairs, df: 24}.boundaries().at(maxPairs)
			}
		})
	}
}

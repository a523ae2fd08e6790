package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

var (
	tune       = Test{Alpha: 0.01, MinGain: math.Log(1.01), MaxPairs: 8}
	regression = Test{Alpha: 0.01, MinGain: math.Inf(-1), Null: math.Log(0.98), MaxPairs: 8}
	// settled is 2 % noise, as well known as it gets.
	settled = Noise{SD: 0.02, DF: maxBorrowedDF}
)

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if ok := math.Abs(got-want) <= 1e-6*max(1, math.Abs(want)); !ok {
		t.Errorf("%s is %.10g, want %.10g", what, got, want)
	}
}

func normals(rng *rand.Rand, n int, sd float64) []float64 {
	xs := make([]float64, n)
	for i := range xs {
		xs[i] = sd * rng.NormFloat64()
	}
	return xs
}

// run judges after each pair as the gate does, going round logRatios, and returns how many it took.
func run(test Test, logRatios []float64, noise Noise) (Result, int) {
	var seen []float64
	for {
		seen = append(seen, logRatios[len(seen)%len(logRatios)])
		if r := test.Judge(seen, noise); r.Decision != Continue || len(seen) > test.MaxPairs {
			return r, len(seen)
		}
	}
}

func TestIntervalMatchesSciPy(t *testing.T) {
	gain, low, high := Interval([]float64{0.11, 0.07, 0.15, 0.09})
	near(t, "gain", gain, 0.105)
	near(t, "low", low, 0.05064938232407968)
	near(t, "high", high, 0.1593506176759203)
}

func TestValidationGrowsAsTheGainSinksIntoNoise(t *testing.T) {
	for _, c := range []struct {
		gain           float64
		noise          Noise
		maxPairs, want int
	}{
		{0.9, Noise{0.1, 3}, 8, 4}, {0.01, Noise{}, 8, 4}, {0.07, settled, 8, 6}, {0.03, settled, 8, 8},
		{0.03, settled, 100, 18}, {-0.1, settled, 9, 8}, {0.9, settled, 3, 2},
	} {
		if got := ValidationPairs(c.gain, c.noise, c.maxPairs); got != c.want {
			t.Errorf("%+v: got %d pairs", c, got)
		}
	}
}

// String names the decision in the message of a failed test.
func (d Decision) String() string {
	return [...]string{"continue", "proven", "below threshold", "regressed", "unproven"}[d]
}

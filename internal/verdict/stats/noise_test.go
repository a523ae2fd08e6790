package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestNoiseOfABaselineIsItsStandardDeviation(t *testing.T) {
	got := EstimateNoise([][]float64{{0, 0.02, -0.01, 0.03}})
	near(t, "SD", got.SD, 0.018257418583505537)
	near(t, "DF", got.DF, 3)
	for want, anchors := range map[Noise][][]float64{{}: {{1}, nil, {2}}, {0, 3}: {{5, 5, 5, 5}}} {
		if got := EstimateNoise(anchors); got != want {
			t.Errorf("%v gave %+v, want %+v", anchors, got, want)
		}
	}
}

func TestNoiseIgnoresWhatPairsDoNotSuffer(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 0))
	quiet := normals(rng, 32, 0.01)
	changed := func(change func(i int) float64) []float64 {
		xs := slices.Clone(quiet)
		for i := range xs {
			xs[i] += change(i)
		}
		return xs
	}
	want := EstimateNoise([][]float64{quiet})
	for name, anchors := range map[string][][]float64{
		"a gain between anchors": {quiet[:16], changed(func(int) float64 { return 1 })[16:]},
		"a slow drift":           {changed(func(i int) float64 { return 0.002 * float64(i) })},
		"three outlier launches": {changed(func(i int) float64 { return map[int]float64{3: -0.7, 4: -0.7, 20: -0.2}[i] })},
		"a noisy past":           {normals(rng, 20, 0.3), quiet},
	} {
		before := slices.Clone(anchors[0])
		if got := EstimateNoise(anchors); math.Abs(got.SD/want.SD-1) > 0.2 || got.DF < 20 || got.DF > maxBorrowedDF {
			t.Errorf("%s: got %+v, want about %+v", name, got, want)
		}
		if !slices.Equal(before, anchors[0]) {
			t.Errorf("%s: the history was changed", name)
		}
	}
}

func TestTiedValuesDoNotHideNoise(t *testing.T) {
	if got := EstimateNoise([][]float64{{0, 0, 0, 0.02}}); got.SD < 0.009 {
		t.Errorf("got %+v", got)
	}
}

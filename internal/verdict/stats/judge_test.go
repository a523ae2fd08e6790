package stats

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestJudgeDecides(t *testing.T) {
	young := Noise{SD: 0.02, DF: 3}
	for _, c := range []struct {
		name      string
		test      Test
		logRatios []float64
		noise     Noise
		want      Decision
		pairs     int
	}{
		{"a large gain on a noisy host", tune, []float64{0.85, 1}, Noise{0.1, 3}, Proven, 4},
		{"a modest gain", tune, []float64{0.05, 0.04, 0.06}, settled, Proven, 4},
		{"no gain", tune, []float64{-0.01, 0.005}, settled, BelowThreshold, 2},
		{"a clear loss", tune, []float64{-0.2, -0.21}, settled, Regressed, 2},
		{"a gain lost in noise", tune, []float64{0.04, 0.01}, settled, Unproven, 8},
		{"a sure gain that is too small", tune, []float64{0.005}, Noise{0.0005, 24}, BelowThreshold, 2},
		{"one slow anchor", tune, []float64{0.105, 0, 0.001, -0.002, 0.001}, Noise{0.005, 24}, Unproven, 5},
		{"a noiseless gain of just the threshold", tune, []float64{math.Log(101) - math.Log(100)}, Noise{0, 3}, Proven, 2},
		{"noiseless and unchanged", tune, []float64{0}, Noise{0, 3}, BelowThreshold, 2},
		{"rounding error is no gain", Test{Alpha: 0.01, MaxPairs: 2}, []float64{1e-15}, Noise{0, 3}, Unproven, 2},
		{"no history", tune, []float64{0.3, 0.31, 0.29}, Noise{}, Proven, 3},
		{"regression: noiseless and unchanged", regression, []float64{0}, Noise{0, 3}, Proven, 2},
		{"regression: a sure loss within the margin", regression, []float64{-0.01}, Noise{0.001, 24}, Proven, 2},
		{"regression: a loss beyond the margin", regression, []float64{-0.2, -0.21}, young, Regressed, 3},
		{"regression: an unsure loss uses every pair", regression, []float64{-0.05, 0}, young, Unproven, 8},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got, pairs := run(c.test, c.logRatios, c.noise); got.Decision != c.want || pairs != c.pairs {
				t.Errorf("after %d pairs got %+v, want %v after %d", pairs, got, c.want, c.pairs)
			}
		})
	}
}

func TestAKeepAlsoHasToPassOnItsOwnSpread(t *testing.T) {
	lucky, quiet := []float64{0.095, 0.105}, Noise{SD: 0.02, DF: 24}
	for _, c := range []struct {
		name     string
		version1 bool
		screen   float64
		want     Decision
	}{
		{"the screen disagrees", false, 0.02, Continue},
		{"version 1 never asked", true, 0.02, Proven},
		{"the screen agrees", false, 0.1, Proven},
	} {
		test := tune
		test.Screened, test.Version1 = &c.screen, c.version1
		if r := test.Judge(lucky, quiet); r.Decision != c.want || r.Statistic < r.Boundary {
			t.Errorf("%s: got %+v, want %v", c.name, r, c.want)
		}
	}
	test := tune
	test.Screened = new(0.011)
	if r := test.Judge([]float64{0.0111, 0.0109}, quiet); r.Decision == Proven || r.OwnStatistic < r.OwnBoundary {
		t.Errorf("three launches that agree by luck got %+v", r)
	}
}

func TestOnePairCanOnlyGiveUp(t *testing.T) {
	for _, c := range []struct {
		screen, pair float64
		want         Decision
	}{{0.005, -0.02, BelowThreshold}, {0.05, 0.005, Continue}, {0.3, 0.3, Continue}, {0.3, -0.4, Continue}} {
		test := tune
		test.Screened = &c.screen
		if r := test.Judge([]float64{c.pair}, settled); r.Decision != c.want {
			t.Errorf("%+v: got %+v", c, r)
		}
	}
}

func TestStatisticPoolsBorrowedNoiseWithThePairs(t *testing.T) {
	r := tune.Judge([]float64{0.05, 0.07, 0.09}, Noise{SD: 0.02, DF: 3})
	// Three degrees of freedom of variance 0.0008, and two of 0.0004.
	se := math.Sqrt(0.00064 / 3)
	near(t, "statistic", r.Statistic, 0.07/se)
	near(t, "low", r.Low, 0.07-r.Boundary*se)
	near(t, "high", r.High, 0.07+r.Boundary*se)
}

func TestAQuietAnchorDoesNotVouchForANoisyCandidate(t *testing.T) {
	ratios, quiet := []float64{0.1, 0.2, 0.3}, Noise{SD: 0.001, DF: 24}
	near(t, "tuning", tune.Judge(ratios, quiet).Statistic, 0.2/0.08*math.Sqrt(3))
	near(t, "regression", regression.Judge(ratios, quiet).Statistic, (0.2-regression.Null)/0.1*math.Sqrt(3))
}

func TestAOutlyingLaunchDoesNotHideALargeGain(t *testing.T) {
	steady := []float64{0.26, 0.28, 0.24, 0.27, 0.25, 0.26, 0.29, 0.23}
	switch r, _ := run(tune, steady, Noise{SD: 0.5, DF: 3}); {
	case r.Decision != Proven:
		t.Errorf("in the baseline: r.Decision is %v, want %v", r.Decision, Proven)
	case !r.OwnNoise:
		t.Error("in the baseline: r.OwnNoise is false")
	}
	for place := range 2 {
		for _, outlier := range []float64{-2, -0.4, 1, 2.5} {
			ratios := append([]float64{}, steady...)
			ratios[place] = outlier
			r, _ := run(tune, ratios, Noise{SD: 0.02, DF: 3})
			switch {
			case r.Decision != Proven:
				t.Errorf("r.Decision is %v, want %v", r.Decision, Proven)
			case r.SetAside != place+1:
				t.Errorf("r.SetAside is %v, want %v", r.SetAside, place+1)
			case math.Abs(r.Gain-0.26) > 0.02:
				t.Errorf("math.Abs(r.Gain-0.26) is %v, want at most 0.02", math.Abs(r.Gain-0.26))
			}
		}
	}
}

func TestMorePairsWouldSettleIt(t *testing.T) {
	ratios := []float64{0.035, 0.005}
	r, pairs := run(tune, ratios, settled)
	switch {
	case r.Decision != Unproven:
		t.Fatalf("r.Decision is %v, want %v", r.Decision, Unproven)
	case r.MorePairs == 0:
		t.Fatalf("r.MorePairs is %v, want anything but 0", r.MorePairs)
	}
	longer := tune
	longer.MaxPairs = pairs + r.MorePairs
	switch r, used := run(longer, ratios, settled); {
	case r.Decision != Proven:
		t.Errorf("r.Decision is %v, want %v", r.Decision, Proven)
	case used < longer.MaxPairs/2:
		t.Errorf("used is %v, want at least %v", used, longer.MaxPairs/2)
	}
	switch r, _ := run(regression, []float64{-0.5, 0.5}, Noise{0.4, 3}); {
	case r.Decision != Unproven:
		t.Errorf("r.Decision is %v, want %v", r.Decision, Unproven)
	case r.MorePairs != 0:
		t.Errorf("r.MorePairs is %v, want 0", r.MorePairs)
	}
}

func TestResultsAreFiniteAndAgreeWithTheirIntervals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		test := rapid.SampledFrom([]Test{tune, regression}).Draw(t, "test")
		test.Alpha = rapid.SampledFrom([]float64{1e-6, 0.01, 0.3}).Draw(t, "alpha")
		test.MaxPairs = rapid.SampledFrom([]int{2, 3, 8, 12}).Draw(t, "max pairs")
		noise := Noise{rapid.Float64Range(0, 1).Draw(t, "sd"), rapid.SampledFrom([]float64{0, 3, 24}).Draw(t, "df")}
		ratios := rapid.SliceOfN(rapid.Float64Range(-3, 3), 1, 12).Draw(t, "ratios")

		r, pairs := run(test, ratios, noise)
		s := test.Screen(ratios, 0, noise)
		for _, v := range []float64{r.Gain, r.Low, r.High, r.Statistic, r.Boundary, s.Gain, s.Low, s.High, EstimateNoise([][]float64{ratios}).SD} {
			if math.IsNaN(v) || math.IsInf(v, 0) {
				t.Fatalf("not finite: %+v, %+v", r, s)
			}
		}
		switch {
		case pairs < minPairs || pairs > test.MaxPairs,
			r.Low > r.Gain || r.Gain > r.High,
			(r.Decision == Proven) != (r.Low > test.Null && r.Gain >= test.MinGain-rounding),
			(r.Decision == Regressed) != (r.High < 0 && r.Gain < test.Null),
			r.Decision == Proven && r.Statistic < r.Boundary:
			t.Fatalf("after %d pairs: %+v", pairs, r)
		}
	})
}

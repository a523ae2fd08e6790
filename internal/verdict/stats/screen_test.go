package stats

import "testing"

func TestScreen(t *testing.T) {
	steady := []float64{0.01, -0.01, 0.02, -0.02}
	patient := tune
	patient.MaxPairs = 100
	type flags struct{ drop, regressed, promising bool }
	for _, c := range []struct {
		name      string
		test      Test
		anchor    []float64
		candidate float64
		noise     Noise
		earlier   []float64
		want      flags
	}{
		{"a clear loss", tune, steady, -0.2, settled, nil, flags{drop: true, regressed: true}},
		{"no gain", tune, steady, -0.005, settled, nil, flags{drop: true}},
		{"no gain, where many pairs could prove a small one", patient, steady, -0.005, settled, nil, flags{}},
		{"a possible gain", tune, steady, 0.02, settled, nil, flags{}},
		{"a clear gain", tune, steady, 0.1, settled, nil, flags{promising: true}},
		{"a gain under outlier noise", tune, steady, 0.02, Noise{0.5, 3}, nil, flags{}},
		{"an outlying launch of the anchor", tune, []float64{0, 0, 0, 0.7}, 0.1, settled, nil, flags{promising: true}},
		{"an anchor that has slowed", tune, []float64{1, 1, 1, 1, 1, 0, 0, 0, 0}, 0.02, settled, nil, flags{}},
		{"two launches that were kept for their luck", tune, []float64{0, 0}, 0.004, settled, nil, flags{}},
		{"half of a high bar, on two launches", Test{Alpha: 0.01, MinGain: 0.3, MaxPairs: 8}, []float64{0, 0.01}, 0.15, Noise{0.007, 1}, nil, flags{}},
		{"a host that has slowed", tune, steady, -0.15, settled, []float64{0, -0.2, -0.21, -0.19}, flags{}},
		{"losers on a steady host", tune, steady, -0.15, settled, []float64{-0.2, 0, -0.21}, flags{drop: true, regressed: true}},
		{"noiseless and unchanged", tune, []float64{0, 0, 0, 0}, 0, Noise{0, 3}, nil, flags{drop: true}},
		{"a noiseless gain", tune, []float64{0, 0, 0, 0}, 0.011, Noise{0, 3}, nil, flags{promising: true}},
		{"unknown noise", tune, []float64{0}, -0.2, Noise{}, nil, flags{}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := c.test.Screen(c.anchor, c.candidate, c.noise, c.earlier...)
			if got := (flags{s.Drop, s.Regressed, s.Promising}); got != c.want {
				t.Errorf("got %+v, want %+v", s, c.want)
			}
		})
	}
}

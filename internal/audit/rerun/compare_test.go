package rerun

import "testing"

// With equal spreads and four pairs a side there are 6 degrees of freedom, for which t must pass 2.447.
func TestGainsAgreeUnlessWelchsTestTellsThemApart(t *testing.T) {
	const standardError = 0.816497 // of the difference of two means of -1, -1, 1, 1
	for shift, want := range map[float64]bool{0: true, 2.44 * standardError: true, 2.45 * standardError: false, -2.45 * standardError: false} {
		if got := alike([]float64{-1, -1, 1, 1}, []float64{shift - 1, shift - 1, shift + 1, shift + 1}); got != want {
			t.Errorf("%g apart: %t", shift, got)
		}
	}
	if !alike([]float64{1, 1}, []float64{1, 1}) || alike([]float64{1, 1}, []float64{2, 2}) {
		t.Error("without noise, only equal gains agree")
	}
}

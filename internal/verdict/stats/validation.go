package stats

import "math"

const (
	// FullValidation is the fewest pairs whose own spread gives a useful interval. With two it is six times as wide.
	FullValidation = 4
	// selectionDiscount shrinks a gain that was selected for being large.
	selectionDiscount = 0.8
	// sidesLevel is the chance that each end of a 95 % interval from [Sides] is allowed to miss. It is under 2.5 %
	// because the launches that show the noise also decided the KEEP and the number of pairs, which favours a small spread.
	sidesLevel = 0.0125
	// A gain is overwhelming, or leaves a wide gap, at so many times half the width of its interval.
	overwhelming, wideGap = 2.7, 2
	// beyondLuck is how many times the anchor's noise an overwhelming gain is too. A few launches of
	// a much noisier candidate can be both high and close together, and that is just when it is kept.
	beyondLuck = 9
)

// ValidationPairs is how many fresh pairs should confirm a stack whose KEEPs
// add up to expectedGain, about nine times in ten. The number is even, so that
// the orders balance, and lies between 2 and maxPairs.
func ValidationPairs(expectedGain float64, noise Noise, maxPairs int) int {
	most := max(maxPairs-maxPairs%2, 2)
	for pairs := FullValidation; pairs < most; pairs += 2 {
		n := float64(pairs)
		if selectionDiscount*expectedGain >= (upperT(0.025, n-1)+upperT(0.1, n-1))*noise.SD*math.Sqrt(2/n) {
			return pairs
		}
	}
	return most
}

// Interval is the mean log ratio with its 95 % Student interval. It borrows no
// noise, and holds only for a number of pairs that was fixed beforehand. With
// fewer than two pairs there is no interval, and both ends equal the gain.
func Interval(logRatios []float64) (gain, low, high float64) {
	gain, squares := spread(logRatios)
	n := float64(len(logRatios))
	if n < 2 {
		return gain, gain, gain
	}
	half := upperT(0.025, n-1) * math.Sqrt(squares/(n-1)/n)
	return gain, gain - half, gain + half
}

// Sides is the noise of each side of a comparison, from all of its launches. It lets two or three pairs give a useful interval.
type Sides struct{ Anchor, Candidate Noise }

// Known reports whether each side has been launched often enough to show its noise.
func (s Sides) Known() bool { return min(s.Anchor.DF, s.Candidate.DF) >= 2 }

// margin is half the width of the interval on that many pairs, whose own variance it never goes below. The degrees of freedom are Welch's.
func (s Sides) margin(pairs int, own float64) float64 {
	a, c := math.Pow(max(s.Anchor.SD, minSD), 2), math.Pow(max(s.Candidate.SD, minSD), 2)
	df := (a + c) * (a + c) / (a*a/max(s.Anchor.DF, 1) + c*c/max(s.Candidate.DF, 1))
	return upperT(sidesLevel, df) * math.Sqrt(max(a+c, own)/float64(pairs))
}

// Interval is the mean of at least two log ratios, with its 95 % interval.
func (s Sides) Interval(logRatios []float64) (gain, low, high float64) {
	gain, squares := spread(logRatios)
	half := s.margin(len(logRatios), squares/float64(len(logRatios)-1))
	return gain, gain - half, gain + half
}

// Overwhelming reports whether pairs show a gain so far beyond the noise that it would have been kept however they had
// fallen. Having been selected then says nothing about them, so they can give the headline too.
func (s Sides) Overwhelming(logRatios []float64) bool {
	if !s.Known() || len(logRatios) < minPairs {
		return false
	}
	gain, low, _ := s.Interval(logRatios)
	return gain >= overwhelming*(gain-low) && gain >= beyondLuck*s.Anchor.SD
}

// TwoPairsConfirm reports whether two fresh pairs would leave a wide gap between zero and the interval of a stack whose KEEPs add up to expectedGain.
func (s Sides) TwoPairsConfirm(expectedGain float64) bool {
	return s.Known() && selectionDiscount*expectedGain >= wideGap*s.margin(minPairs, 0)
}

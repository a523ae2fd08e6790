package stats

import "math"

const (
	// minValidationPairs keeps the headline's interval of use: with two pairs it
	// is six times as wide as with four.
	minValidationPairs = 4
	// selectionDiscount shrinks a gain that was selected for being large.
	selectionDiscount = 0.8
)

// ValidationPairs is how many fresh pairs should confirm a stack whose KEEPs
// add up to expectedGain, about nine times in ten. The number is even, so that
// the orders balance, and lies between 2 and maxPairs.
func ValidationPairs(expectedGain float64, noise Noise, maxPairs int) int {
	most := max(maxPairs-maxPairs%2, 2)
	for pairs := minValidationPairs; pairs < most; pairs += 2 {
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

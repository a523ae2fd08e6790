package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// McNemar returns the two-sided p of a paired comparison, from the items that only one side passed.
func McNemar(onlyA, onlyB int) float64 { return Binomial(onlyA, onlyA+onlyB, 0.5) }

// Binomial returns the two-sided p of k passes in n at that rate: twice the smaller
// tail, so that it is under 0.05 exactly when [BinomialInterval] leaves the rate out.
func Binomial(k, n int, rate float64) float64 {
	return math.Min(1, 2*math.Min(atLeast(k, n, rate), atLeast(n-k, n, 1-rate)))
}

func atLeast(k, n int, rate float64) float64 {
	if k == 0 {
		return 1
	}
	return mathext.RegIncBeta(float64(k), float64(n-k+1), rate)
}

// BinomialInterval returns the 95 % Clopper-Pearson interval of the rate behind k passes in n.
func BinomialInterval(k, n int) [2]float64 {
	lower := func(k int) float64 {
		if k == 0 {
			return 0
		}
		return mathext.InvRegIncBeta(float64(k), float64(n-k+1), 0.025)
	}
	return [2]float64{lower(k), 1 - lower(n-k)}
}

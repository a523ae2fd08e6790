package stats

import "math"

const (
	// farBeyond is how far past its limit, as a log ratio, a guarded metric must be shown not to lie.
	farBeyond = math.Ln2
	// The one-sided levels at which a guard rules that out, shows some worsening, and is clear of its limit.
	farLevel, worseLevel, nearLevel = 0.01, 0.05, 0.1
)

// Estimate is a mean log ratio. Low and High each hold with probability 1-Alpha wherever the test stops, and are infinite with too few pairs.
type Estimate struct {
	Mean, Low, High float64
	err, freedom    float64
}

// Estimate bounds any metric's log ratios at the looks of this test. For launches it takes their own spread in full, and sets no pair aside.
func (t Test) Estimate(logRatios []float64, noise Noise) Estimate {
	k := len(logRatios)
	switch {
	case k < minPairs || t.Rounds && k < FewestRoundPairs:
		mean, _ := spread(logRatios)
		return Estimate{Mean: mean, Low: math.Inf(-1), High: math.Inf(1), err: math.Inf(1), freedom: 1}
	case t.Rounds:
		return t.boundRounds(logRatios)
	}
	d := t.design(noise)
	e, boundary := Test{Null: -1}.estimate(logRatios, noise), d.boundaries().at(min(k, d.maxPairs)).all
	err := e.sd / math.Sqrt(e.pairs)
	return Estimate{e.gain, e.gain - boundary*err, e.gain + boundary*err, err, math.Floor(noise.DF) + e.pairs - 1}
}

// margin is the half width of a one-sided bound that takes no account of other looks. Such a bound only holds a KEEP back.
func (e Estimate) margin(level float64) float64 { return upperT(level, e.freedom) * e.err }

// Exceeds reports whether a worsening is proven to be over the limit.
func (e Estimate) Exceeds(limit float64) bool { return e.Low > limit }

// Alarming reports whether a worsening could be far over the limit, or is estimated over it and is unlikely to be chance.
func (e Estimate) Alarming(limit float64) bool {
	return e.Mean+e.margin(farLevel) > limit+farBeyond || e.Mean > max(limit, e.margin(worseLevel))
}

// Near reports whether more pairs could well show a worsening to be over the limit.
func (e Estimate) Near(limit float64) bool { return e.Mean+e.margin(nearLevel) > limit }

// Negated returns the estimate of the inverse ratio.
func (e Estimate) Negated() Estimate { return Estimate{-e.Mean, -e.High, -e.Low, e.err, e.freedom} }

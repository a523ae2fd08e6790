package stats

import (
	"math"
	"slices"
)

const (
	// futilityZ sets futility: a candidate goes on while a result this many standard
	// deviations better than expected would prove it. The screen's evidence lets it give up sooner.
	futilityZ, futilityZWithScreen = 1.25, 1.0
	// ownFloor is the least share of the pairs' own spread that a test assumes,
	// however quiet the anchor was. It can only widen the interval.
	ownFloor = 0.8
	// outlierZ is how many standard deviations from the others make a pair an outlier.
	outlierZ = 3.5
	// maxMorePairs is the most pairs worth suggesting.
	maxMorePairs = 1000
	// rounding lets a gain of exactly MinGain, measured without noise, count as reaching it.
	rounding = 1e-12
)

// Decision is where a sequential test stands.
type Decision int

// The decisions.
const (
	// Continue asks for another pair.
	Continue Decision = iota
	// Proven says that the gain is above Null, and estimated at MinGain or more.
	Proven
	// BelowThreshold says that the gain is estimated under MinGain.
	BelowThreshold
	// Regressed says that the gain is proven below zero, and estimated below Null.
	Regressed
	// Unproven says that the pairs settle nothing.
	Unproven
)

// Result is a sequential test after some pairs.
type Result struct {
	Decision Decision
	// Gain is the mean log ratio. Low and High each hold with probability
	// 1-Alpha wherever the test stops, and Low is above Null exactly when
	// each statistic is above its boundary. Under two pairs they are only a guide.
	Gain, Low, High     float64
	Statistic, Boundary float64
	// OwnStatistic and OwnBoundary are those of the second test, which borrows no noise. They are 0 where there is none.
	OwnStatistic, OwnBoundary float64
	// MorePairs is about how many more would settle an Unproven result; 0 when none would.
	MorePairs int
	// OwnNoise says that the pairs were judged by their own spread alone.
	OwnNoise bool
	// SetAside is the number, from 1, of an outlying pair that the figures leave out; 0 for none.
	SetAside int
}

// Judge decides on the pairs so far. Call it after each pair until the
// decision is other than Continue, which it is by MaxPairs.
func (t Test) Judge(logRatios []float64, noise Noise) Result {
	if t.Rounds {
		return t.judgeRounds(logRatios)
	}
	d, k := t.design(noise), len(logRatios)
	if k == 0 {
		return Result{}
	}
	pairs := min(max(k, minPairs), d.maxPairs)
	result := t.readBoth(logRatios, noise, pairs, func(l bars) float64 { return l.all })
	if k < minPairs {
		if !t.hopeless(logRatios, noise) {
			result.Decision = Continue
		}
		return result
	}
	if result.Decision == Proven || result.Decision == Regressed && t.nonInferiority() {
		return result
	}

	// One outlying launch, in the history or in a pair, can swamp the pooled
	// statistic. So a gain may also pass without it, against a stricter boundary.
	outliers := t.outlyingPairs(logRatios, noise)
	if pairs >= minFallbackPairs {
		if own := t.read(t.estimate(logRatios, Noise{}), d.boundaries().at(pairs).own); t.settles(own) {
			own.OwnNoise = true
			return own
		}
		for _, i := range outliers {
			if rest := t.readBoth(without(logRatios, i), noise, pairs, func(l bars) float64 { return l.lessOne }); t.settles(rest) {
				rest.SetAside = i + 1
				return rest
			}
		}
	}

	if k < d.maxPairs && (t.nonInferiority() || t.worthContinuing(logRatios, outliers, noise)) {
		result.Decision = Continue
	} else if result.Decision == Unproven {
		result.MorePairs = t.morePairs(t.estimate(logRatios, noise))
	}
	return result
}

func (t Test) usesScreen() bool { return t.Screened != nil && !t.Version1 }

// hopeless reports whether a first pair agrees with the screen that there is nothing to prove. A pair far below the screen may be an outlier.
func (t Test) hopeless(first []float64, noise Noise) bool {
	return t.usesScreen() && noise.DF >= 1 && first[0] < t.MinGain-rounding &&
		*t.Screened-first[0] <= outlierZ*noise.SD*math.Sqrt2 && !t.worthContinuing(first, nil, noise)
}

// withScreen returns the log ratios of the screen, if it counts, and of the pairs.
func (t Test) withScreen(logRatios []float64) []float64 {
	if !t.usesScreen() {
		return logRatios
	}
	return append([]float64{*t.Screened}, logRatios...)
}

// readBoth gives the result of two tests that a candidate has to pass at the same look, so that each may spend all of Alpha.
// The first is the proof, on the fresh pairs alone. It borrows the anchor's noise, and so guards against pairs that agree by luck.
// The second borrows nothing, and so holds however noisy the candidate is. It widens the interval wherever it bears on the decision.
func (t Test) readBoth(logRatios []float64, noise Noise, pairs int, boundary func(bars) float64) Result {
	r := t.read(t.estimate(logRatios, noise), boundary(t.design(noise).boundaries().at(pairs)))
	if t.Version1 || len(logRatios) < minPairs {
		return r
	}
	d := t.design(Noise{})
	d.screened = t.usesScreen()
	own := t.read(t.estimate(t.withScreen(logRatios), Noise{}), boundary(d.boundaries().at(pairs)))
	r.OwnStatistic, r.OwnBoundary = own.Statistic, own.Boundary
	// A regression test also reports the loss that it rules out, and is wrong if it fails a sound build.
	if r.Low > t.Null || t.nonInferiority() && pairs >= minFallbackPairs {
		r.Low = min(r.Low, own.Low)
	}
	if r.High < 0 && t.nonInferiority() {
		r.High = max(r.High, own.High)
	}
	r.Decision = t.decide(r)
	return r
}

// estimate is the mean of some log ratios and the standard deviation of one.
type estimate struct{ gain, sd, pairs float64 }

// estimate pools the pairs' own spread with the borrowed noise.
func (t Test) estimate(logRatios []float64, noise Noise) estimate {
	gain, squares := spread(logRatios)
	pairs, df := float64(len(logRatios)), math.Floor(noise.DF)
	// A ratio of two launches has twice the variance of one.
	variance := (df*2*noise.SD*noise.SD + squares) / max(df+pairs-1, 1)
	own := math.Sqrt(squares / max(pairs-1, 1))
	// Regression mode has no screen to thin out lucky candidates, so it takes their spread in full.
	if !t.nonInferiority() {
		own *= ownFloor
	}
	return estimate{gain: gain, sd: max(math.Sqrt(variance), own, minSD), pairs: pairs}
}

// read gives the result if the test were to stop at this estimate.
func (t Test) read(e estimate, boundary float64) Result {
	se := e.sd / math.Sqrt(e.pairs)
	r := Result{
		Gain: e.gain, Low: e.gain - boundary*se, High: e.gain + boundary*se,
		Statistic: (e.gain - t.Null) / se, Boundary: boundary,
	}
	r.Decision = t.decide(r)
	return r
}

func (t Test) decide(r Result) Decision {
	switch {
	case r.High < 0 && r.Gain < t.Null:
		return Regressed
	case r.Gain < t.MinGain-rounding:
		return BelowThreshold
	case r.Low > t.Null:
		return Proven
	}
	return Unproven
}

func (t Test) settles(r Result) bool { return r.Decision == Proven || r.Decision == Regressed }

// outlyingPairs returns the indexes of the lowest and the highest log ratio, each
// if it lies far from the others. Of two pairs, either may be the outlier.
func (t Test) outlyingPairs(logRatios []float64, noise Noise) []int {
	var outliers []int
	for _, x := range []float64{slices.Min(logRatios), slices.Max(logRatios)} {
		i := slices.Index(logRatios, x)
		rest := t.estimate(without(logRatios, i), noise)
		if math.Abs(x-rest.gain) > outlierZ*rest.sd*math.Sqrt(1+1/rest.pairs) {
			outliers = append(outliers, i)
		}
	}
	return outliers
}

// worthContinuing says whether the remaining pairs could well prove the gain. Giving
// up can only lower the rate of false KEEPs, so this rule trades launches
// against missed gains and nothing else.
func (t Test) worthContinuing(logRatios []float64, outliers []int, noise Noise) bool {
	d := t.design(noise)
	bounds, last := d.boundaries().at(d.maxPairs), float64(d.maxPairs)
	hope := futilityZ
	if t.usesScreen() {
		hope = futilityZWithScreen
	}
	reaches := func(logRatios []float64, noise Noise, boundary float64) bool {
		e := t.estimate(logRatios, noise)
		needed := max(t.MinGain, t.Null+boundary*e.sd/math.Sqrt(last))
		return e.gain+hope*e.sd*math.Sqrt(max(1/e.pairs-1/last, 0)) >= needed
	}
	if reaches(t.withScreen(logRatios), noise, bounds.all) {
		return true
	}
	if d.maxPairs < minFallbackPairs || len(logRatios) < minPairs {
		return false
	}
	return reaches(logRatios, Noise{}, bounds.own) ||
		slices.ContainsFunc(outliers, func(i int) bool { return reaches(without(logRatios, i), noise, bounds.all) })
}

// morePairs is how much larger MaxPairs would have to be to settle the
// question four times in five, if the estimate were the truth.
func (t Test) morePairs(e estimate) int {
	distance := e.gain - t.Null
	if distance < 0 {
		distance = -e.gain
	}
	if distance <= 0 {
		return 0
	}
	pairs := math.Ceil(math.Pow(t.detectableZ()*e.sd/distance, 2))
	if pairs-e.pairs > maxMorePairs {
		return 0
	}
	return max(int(pairs-e.pairs), 1)
}

// PairsToDecide is about how many pairs in all a test for non-inferiority will take, however many it is allowed.
// Few pairs say little about the gain, so it expects an unchanged candidate until they show otherwise.
func (t Test) PairsToDecide(logRatios []float64, noise Noise) int {
	// The boundary at the looks where such a test usually ends, and the pairs that it takes to learn the spread.
	const usualBoundary, learning = 3.5, 4
	e, margin := t.estimate(logRatios, noise), max(-t.Null, minSD)
	gain := e.gain * e.pairs / (e.pairs + e.sd*e.sd/(margin*margin))
	distance := gain + margin
	if gain < t.Null {
		distance = -gain
	}
	pairs := math.Pow(usualBoundary*e.sd/max(distance, margin/2), 2)
	return max(int(min(pairs, maxMorePairs))+learning, len(logRatios)+1+len(logRatios)/8)
}

// detectableZ is about how many standard errors a gain must measure to be proven
// four times in five. The last of many looks has roughly a quarter of Alpha.
func (t Test) detectableZ() float64 { return upperZ(t.Alpha/4) + upperZ(0.2) }

package rules

import "math"

const (
	// screenLaunches is how many of the anchor's latest launches a screen is set against.
	screenLaunches = 6
	// screenZ is how many standard errors a screen may fall short of a gain worth testing.
	screenZ = 1.6
	// luck allows for an anchor whose few launches were kept for being fast: it
	// is their assumed excess, in standard deviations, times their number.
	luck = 0.5
)

// Screening is what one launch says about a candidate. It proves nothing.
type Screening struct {
	// Drop says that the candidate is not worth pairs; Regressed, that it is also clearly slower.
	Drop, Regressed bool
	// Promising is a win so clear that the answers should share a pair's launch.
	Promising bool
	// Gain is against the median of the anchor's latest launches, with a 95 % interval.
	Gain, Low, High float64
}

// Screen sets one launch of a candidate against the anchor's launches, oldest
// first. It never drops a launch that gains MinGain, however noisy the host.
func (t Test) Screen(anchor []float64, candidate float64, noise Noise) Screening {
	if len(anchor) == 0 {
		return Screening{}
	}
	recent := anchor[max(0, len(anchor)-screenLaunches):]
	n, sd := float64(len(recent)), max(noise.SD, minSD)
	// The median of a few launches has about 1.25 times the variance of their mean.
	se := sd * math.Sqrt(1+1.25/n)
	gain := candidate - median(recent)
	half := upperT(0.025, max(noise.DF, 1)) * se
	s := Screening{Gain: gain, Low: gain - half, High: gain + half}
	if noise.DF < 1 {
		return s
	}

	// A gain is worth testing when it reaches MinGain and the pairs could prove it.
	provable := t.Null + t.detectableZ()*sd*math.Sqrt(2/float64(max(t.MaxPairs, minPairs)))
	bar := max(t.MinGain, provable) - screenZ*se - luck*sd/float64(len(anchor))
	s.Drop = gain < min(bar, t.MinGain-rounding)
	s.Regressed = s.Drop && s.High < 0
	s.Promising = s.Low > t.Null && gain >= t.MinGain
	return s
}

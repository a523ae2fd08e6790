package stats

import (
	"math"
	"slices"
)

const (
	// screenLaunches is how many of the anchor's latest launches a screen is set against.
	screenLaunches = 4
	// screenZ is how many standard errors a screen may fall short of a gain worth testing.
	screenZ, screenZVersion1 = 1.1, 1.3
	// selectionBias allows for an anchor whose few launches were kept for being fast: it
	// is their assumed excess, in standard deviations, times their number.
	selectionBias = 0.5
	// lowBar is a log gain that a screen may always be asked to reach.
	lowBar = 0.01
	// slowScreens in a row, all under the anchor, suggest that the host has slowed.
	slowScreens = 3
)

// Screening is what one launch says about a candidate. It proves nothing.
type Screening struct {
	// Drop says that the candidate is not worth pairs; Regressed, that it is also clearly slower.
	Drop, Regressed bool
	// Promising is a win so clear that the answers should share a pair's launch.
	Promising bool
	// Gain is against the median of the anchor's latest launches, with a 95 % interval.
	Gain, Low, High float64
	// Lenient is Gain, or more if the host seems to have slowed since those launches.
	Lenient float64
}

// Screen sets one launch of a candidate against the anchor's launches, oldest
// first. It never drops a launch that gains MinGain, however noisy the host.
//
// earlier holds the screens of earlier variants against the same anchor, oldest
// first. Only pairs launch the anchor again, so without them a host that has
// slowed down would have every later variant dropped.
func (t Test) Screen(anchor []float64, candidate float64, noise Noise, earlier ...float64) Screening {
	if len(anchor) == 0 {
		return Screening{}
	}
	recent := anchor[max(0, len(anchor)-screenLaunches):]
	n, sd := float64(len(recent)), max(noise.SD, minSD)
	// The median of a few launches has about 1.25 times the variance of their mean.
	se := sd * math.Sqrt(1+1.25/n)
	gain := candidate - median(recent)
	half := upperT(0.025, max(noise.DF, 1)) * se
	s := Screening{Gain: gain, Lenient: gain, Low: gain - half, High: gain + half}
	if noise.DF < 1 {
		return s
	}

	// A gain is worth testing when it reaches MinGain and the pairs could prove it.
	provable := t.Null + t.detectableZ()*sd*math.Sqrt(2/float64(max(t.MaxPairs, minPairs)))
	z := screenZ
	if t.Version1 {
		z = screenZVersion1
	}
	bar := max(t.MinGain, provable) - z*se - selectionBias*sd/float64(len(anchor))
	if !t.Version1 && noise.DF < 3 {
		// So few launches can understate the noise by far, and cannot vouch that a good gain falls short of a high MinGain.
		bar = min(bar, max(t.MinGain/3, lowBar))
	}
	reference := median(recent)
	if len(earlier) >= slowScreens {
		reference = min(reference, slices.Max(earlier[len(earlier)-slowScreens:]))
	}
	s.Lenient = candidate - reference
	s.Drop = s.Lenient < min(bar, t.MinGain-rounding)
	s.Regressed = s.Drop && s.High < -max(t.MinGain, 0)
	s.Promising = gain >= max(t.MinGain, provable, t.Null+z95*se)
	return s
}

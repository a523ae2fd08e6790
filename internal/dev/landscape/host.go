package landscape

import (
	"math"
	"math/rand/v2"
)

// A restless host's speed wanders with a standard deviation of Noise, keeping this much of its offset from one launch to the next.
// One launch in slowEvery also loses up to slowest.
const (
	persistence = 0.9
	slowEvery   = 20
	slowest     = 0.15
)

// Host returns what chance adds to each launch in turn, as a log ratio.
func (l *Landscape) Host(rng *rand.Rand) func() float64 {
	if !l.shape.Restless {
		return func() float64 { return Noise * rng.NormFloat64() }
	}
	drift := Noise * rng.NormFloat64()
	return func() float64 {
		drift = persistence*drift + math.Sqrt(1-persistence*persistence)*Noise*rng.NormFloat64()
		luck := drift + Noise*rng.NormFloat64()
		if rng.IntN(slowEvery) == 0 {
			luck -= slowest * rng.Float64()
		}
		return luck
	}
}

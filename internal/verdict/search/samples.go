package search

import (
	"math"
	"math/bits"
	"math/rand/v2"
)

// samples is a subset of the 256 samples that are drawn from the posterior of a failure model. Each sample says which causes are real.
type samples [4]uint64

const sampleCount = 256

var everySample = samples{}.not()

func (w samples) and(o samples) samples {
	return samples{w[0] & o[0], w[1] & o[1], w[2] & o[2], w[3] & o[3]}
}
func (w samples) or(o samples) samples {
	return samples{w[0] | o[0], w[1] | o[1], w[2] | o[2], w[3] | o[3]}
}
func (w samples) not() samples   { return samples{^w[0], ^w[1], ^w[2], ^w[3]} }
func (w samples) has(i int) bool { return w[i/64]>>(i%64)&1 == 1 }
func (w *samples) add(i int)     { w[i/64] |= 1 << (i % 64) }

func (w samples) share() float64 {
	return float64(bits.OnesCount64(w[0])+bits.OnesCount64(w[1])+bits.OnesCount64(w[2])+bits.OnesCount64(w[3])) / sampleCount
}

// someSamples returns each sample with that chance.
func someSamples(chance float64, rng *rand.Rand) (some samples) {
	// The gaps between them are geometric.
	for at := -1.0; chance > 0; {
		if at += 1 + math.Floor(rng.ExpFloat64()/-math.Log1p(-chance)); at >= sampleCount {
			break
		}
		some.add(int(at))
	}
	return some
}

package search

import "math/bits"

// worlds is a set of the 256 accounts of what is to blame that are drawn for each hazard.
type worlds [4]uint64

const worldCount = 256

var everyWorld = worlds{}.not()

func (w worlds) and(o worlds) worlds {
	return worlds{w[0] & o[0], w[1] & o[1], w[2] & o[2], w[3] & o[3]}
}
func (w worlds) or(o worlds) worlds {
	return worlds{w[0] | o[0], w[1] | o[1], w[2] | o[2], w[3] | o[3]}
}
func (w worlds) not() worlds    { return worlds{^w[0], ^w[1], ^w[2], ^w[3]} }
func (w worlds) has(i int) bool { return w[i/64]>>(i%64)&1 == 1 }
func (w *worlds) add(i int)     { w[i/64] |= 1 << (i % 64) }

func (w worlds) share() float64 {
	return float64(bits.OnesCount64(w[0])+bits.OnesCount64(w[1])+bits.OnesCount64(w[2])+bits.OnesCount64(w[3])) / worldCount
}

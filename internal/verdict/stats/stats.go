// Package stats holds the statistics behind a verdict: the screen, the
// sequential test on pairs, the validation's interval and the accuracy bound.
//
// Speeds are natural logs of the objective, signed so that larger is better,
// and a log ratio is the candidate's value minus the anchor's. Every function
// is pure, and returns finite numbers for finite measurements, also when those
// have no noise at all.
//
// The caller owes the test what it assumes: each pair is fresh, its order comes
// from CandidateFirst, and the Noise is fixed before the first pair. The method
// and its measured error rates are in docs/verdicts.md.
package stats

import (
	"crypto/sha256"
	"fmt"
)

// Version names these rules in a session's log. Any change to a result needs a
// new version, because old verdicts must still recompute.
const Version = 1

// BaselineLaunches is how often the baseline is launched before the first
// variant. With fewer, its noise is too uncertain to prove even a large gain in
// two or three pairs.
const BaselineLaunches = 4

// Test is what a candidate has to show.
type Test struct {
	// Alpha bounds the chance of Proven when the true gain is Null or less.
	Alpha float64
	// MinGain is the log gain that the estimate must reach; -Inf asks for none.
	MinGain float64
	// Null is the log gain to disprove: 0, or negative for non-inferiority.
	Null float64
	// MaxPairs is the most pairs that a candidate gets; it is taken as at least 2.
	MaxPairs int
}

// nonInferiority says whether the question is "no slower" rather than "faster".
func (t Test) nonInferiority() bool { return t.Null < 0 || t.MinGain < t.Null }

// CandidateFirst gives the order of a comparison's pair, counted from 0. Pairs
// 0 and 1 have opposite orders, as do 2 and 3 and so on, so that a steady drift
// or an advantage of going second cancels.
func CandidateFirst(seed int64, comparison string, pair int) bool {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d/%d/%s", seed, pair/2, comparison))
	return (sum[0]&1 == 1) == (pair%2 == 0)
}

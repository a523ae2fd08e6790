// Package stats holds the statistics behind a verdict: the screen, the
// sequential test on pairs, the validation's interval, and the accuracy and fidelity bounds.
//
// Speeds are natural logs of the objective, signed so that larger is better,
// and a log ratio is the candidate's value minus the anchor's. Every function
// is pure, and returns finite numbers for finite measurements, also when those
// have no noise at all.
//
// The caller owes the test what it assumes: each pair is fresh, the orders within
// pairs are balanced, and the Noise is fixed before the first pair. The method
// and its measured error rates are in docs/verdicts.md.
package stats

const (
	// UsualPairs is the most pairs that a variant gets by default when a plan tunes.
	UsualPairs = 10
	// MostPairs is the most that any plan may give it.
	MostPairs = 200
)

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
	// Rounds says that the pairs are of rounds on running servers, which are correlated in time, and not of launches.
	Rounds bool
	// RoundSeconds is about how long a round lasts, or 0.
	RoundSeconds float64
	// Screened is the log ratio of the candidate's screen, if it had one. It can hold a KEEP back, and never adds to the proof.
	Screened *float64
	// Version1 asks for the test of version 1 of the rules, whose error rate held only for a candidate as steady as the anchor.
	Version1 bool
}

// Step is how many pairs lie between one look and the next.
func (t Test) Step() int {
	if t.Rounds {
		return 2
	}
	return 1
}

// IsLast reports whether the test has no look after that many pairs.
func (t Test) IsLast(pairs int) bool {
	return pairs+t.Step() > t.MaxPairs && (!t.Rounds || pairs >= FewestRoundPairs)
}

// nonInferiority says whether the question is "no slower" rather than "faster".
func (t Test) nonInferiority() bool { return t.Null < 0 || t.MinGain < t.Null }

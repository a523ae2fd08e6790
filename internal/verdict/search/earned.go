package search

import (
	"math"
	"slices"
)

// A proof tests its settings together, so one that does nothing would be kept on the strength of the others. The
// search therefore measures the best point without its doubtful settings, and proves that point if it is nearly as fast.
const (
	// clearEvidence is how many standard deviations above zero a setting's own gain must be to leave no doubt.
	clearEvidence = 2
	// PlainProbes is the most probes that one such point gets.
	PlainProbes = 3
	// mostForgone is the share of the expected gain that may go with the doubtful settings. They were chosen for
	// looking fast, so they seem to gain something even where they do nothing.
	mostForgone = 0.2
)

// earned returns the point to prove, and a point to probe before that, or nil.
func (a *adviser) earned(best *option) (prove *option, probe Point) {
	plain := a.withoutDoubtful(best)
	if plain == best || best.gain <= 0 {
		return best, nil
	}
	probes, forgone := 0, 1-plain.gain/best.gain
	for _, l := range a.Launches {
		if l.RestKey == a.RestKey && slices.Equal(l.Point, plain.point) {
			probes++
		}
	}
	if prove = best; probes > 0 && forgone <= mostForgone {
		prove = plain
	}
	if probes < PlainProbes && !holds(a.Pending, plain.point) && (probes == 0 || forgone < 2*mostForgone) {
		probe = plain.point
	}
	return prove, probe
}

// withoutDoubtful takes back, the weakest first, each change to the stack whose own gain could well be noise. One change always stays.
func (a *adviser) withoutDoubtful(o *option) *option {
	for {
		weakest, least := o, float64(clearEvidence)
		for lever, level := range o.point {
			if level == a.Stack[lever] || level == 0 {
				continue
			}
			without := a.option(o.point.with(lever, a.Stack[lever]))
			// A setting that another needs in order to start has earned its place by that.
			needed := without.keeps.share() < 0.9*o.keeps.share()
			if evidence := a.evidence(o, without); evidence < least && !needed && !slices.Equal(without.point, a.Stack) {
				weakest, least = without, evidence
			}
		}
		if weakest == o {
			return o
		}
		o = weakest
	}
}

// evidence is by how many standard deviations one option is expected to be faster than another.
func (a *adviser) evidence(faster, slower *option) float64 {
	return (faster.gain - slower.gain) / math.Sqrt(a.speed.variance(a.speed.contrast(faster.point, slower.point)))
}

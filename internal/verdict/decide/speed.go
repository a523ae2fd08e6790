package decide

import (
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/stat"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/grading"
)

// speedFinding is what the measurements say: the attempt needed next, or else a ruling.
type speedFinding struct {
	next events.Purpose
	// promising says that the screen was a clear win, and likely that the evidence so far points to a KEEP.
	promising, likely bool
	ruling
}

// lost reports whether the speed alone rules out a KEEP.
func (f speedFinding) lost() bool { return f.next == "" && f.outcome != events.Keep }

// test uses the candidate's own axis, which may have fallen back.
func (c *candidate) test() stats.Test {
	d := c.decider
	d.axis = c.axis
	return d.test()
}

func (d decider) test() stats.Test {
	g := d.plan.Grading
	test := stats.Test{Alpha: g.FalseKeepRate, MaxPairs: g.MaxPairs, MinGain: logRatio(d.axis.MinGainPct)}
	if d.regression() {
		test.MinGain, test.Null = math.Inf(-1), logRatio(-g.MaxLossPct)
	}
	return test
}

// speed judges the screen and the pairs, and writes their figures into the verdict.
func (c *candidate) speed() speedFinding {
	if c.screen == nil && !c.regression() {
		return speedFinding{next: events.ForScreen}
	}
	noise := c.past.noise(c.axis)
	more, gains := speedFinding{next: events.ForPair}, logRatios(c.pairs)
	if c.screen != nil {
		anchors, guessed := c.anchors, len(c.anchors) == 0
		if guessed {
			// Its stack has no launch yet but a screen. That is enough to spot a clear win, and not to drop anything.
			anchors = readValid(c.axis, c.past.latestScreen())
		}
		screening := c.test().Screen(scores(anchors), c.screen.Score, noise, scores(readValid(c.axis, c.past.screens()))...)
		more.promising, gains = screening.Promising, append(gains, screening.Gain)
		switch paired := len(c.pairs)+c.laterPairs > 0; {
		case paired: // the pairs have the word from here on
		case !guessed:
			if finding, ok := c.judgeScreen(screening); ok {
				return speedFinding{ruling: finding}
			}
		case !more.promising && c.index > len(c.s.Verdicts):
			return speedFinding{next: events.ForScreen} // it waits for the stack's own launches
		}
	}
	more.likely = c.looksLikeAWin(gains, noise)
	// The test stops at its first decision, whatever was measured after it.
	for n := range len(c.pairs) {
		if finding := c.judgePairs(c.pairs[:n+1], noise); finding.outcome != "" {
			return speedFinding{ruling: finding}
		}
	}
	return more
}

// looksLikeAWin guesses the verdict from every gain seen so far. The bar is high, because a wrong guess wastes the work of other slots.
func (c *candidate) looksLikeAWin(gains []float64, noise stats.Noise) bool {
	const standardErrors = 2.9
	mean := stat.Mean(gains, nil)
	return mean >= c.test().MinGain && mean > standardErrors*noise.SD*math.Sqrt(2/float64(len(gains)))
}

// judgeScreen reports whether the screen alone ends the matter.
func (c *candidate) judgeScreen(screening stats.Screening) (ruling, bool) {
	own := []grading.Reading{*c.screen}
	c.report(c.anchors, own, screening.Gain, screening.Low, screening.High)
	const bands = 3 // one launch against older ones is a rough guide to length
	if finding, ok := c.cutsReplies(c.anchors, own, bands); ok {
		return finding, true
	}
	if rescues := breaks(c.anchors) != nil && breaks(own) == nil; screening.Drop && !rescues {
		return c.reject(screenDecision(screening, c.test()), screening.Gain, "in the screen"), true
	}
	return ruling{}, false
}

func screenDecision(s stats.Screening, test stats.Test) stats.Decision {
	switch {
	case s.Regressed:
		return stats.Regressed
	case s.Gain < test.MinGain:
		return stats.BelowThreshold
	}
	return stats.Unproven
}

// judgePairs returns the zero ruling when it takes another pair.
func (c *candidate) judgePairs(pairs []pair, noise stats.Noise) ruling {
	anchors, own := sides(pairs)
	ratios := logRatios(pairs)
	result := c.test().Judge(ratios, noise)
	c.report(anchors, own, result.Gain, result.Low, result.High)
	c.verdict.Pairs = len(pairs)
	c.verdict.Test = &events.SpeedTest{
		LogRatios: ratios, NoisePct: 100 * noise.SD, NoiseDF: noise.DF,
		Statistic: finite(result.Statistic), Boundary: finite(result.Boundary),
	}
	if result.OwnNoise {
		c.verdict.Test.NoiseDF = 0
	}
	if finding, ok := c.cutsReplies(anchors, own, 1); ok && (result.Decision != stats.Continue || len(pairs) >= fewestPairs) {
		return finding
	}
	basis := "over " + wording.Count(len(pairs), "pair")
	if result.SetAside > 0 {
		c.verdict.Test.SetAside = &result.SetAside
		basis += fmt.Sprintf(" (pair %d was wild, and is left out of the figures)", result.SetAside)
	}
	switch {
	case rescuesEveryPair(pairs) && len(pairs) < c.rescuePairs():
		return ruling{}
	case rescuesEveryPair(pairs):
		return rulef(events.Keep, events.LimitsMet, "It met the limits in all %s, where the anchor broke them (%s).",
			wording.Count(len(pairs), "pair"), strings.Join(breaks(anchors), "; "))
	case result.Decision == stats.Continue:
		return ruling{}
	case result.Decision != stats.Proven && (!c.regression() || breaks(own) == nil):
		finding := c.reject(result.Decision, result.Gain, basis)
		if result.Decision == stats.Unproven && result.MorePairs > 0 {
			c.verdict.Test.MorePairs = &result.MorePairs
			finding.detail += fmt.Sprintf(" About %s would settle it.", wording.Count(result.MorePairs, "more pair"))
		}
		return finding
	case breaks(own) != nil:
		return overLimits(breaks(own))
	case !c.guardHolds() && c.regression():
		return ruling{events.Revert, events.Regressed, c.guardFell()}
	case !c.guardHolds():
		return c.tradeoff()
	case c.regression():
		return rulef(events.Keep, events.NoRegression, "Proven to lose less than %g%% %s.", c.plan.Grading.MaxLossPct, basis)
	}
	return rulef(events.Keep, events.GainProven, "Proven better %s.", basis)
}

func (c *candidate) report(anchors, own []grading.Reading, gain, low, high float64) {
	v := c.verdict
	v.GradedOn, v.GainPct, v.GainIntervalPct, v.Metrics = &c.axis.Objective, finite(pct(gain)), intervalPct(low, high), median(own)
	if c.axis.DegradeReason != "" {
		v.DegradeReason = &c.axis.DegradeReason
	}
	if guard, ok := change(anchors, own, func(r grading.Reading) *float64 { return r.Guard }); ok {
		v.GuardPct = finite(pct(guard))
	}
}

func (c *candidate) guardHolds() bool {
	return c.verdict.GuardPct == nil || c.axis.Holds(logRatio(*c.verdict.GuardPct))
}

func (c *candidate) guardFell() string {
	return fmt.Sprintf("Total throughput changed by %+.1f%%, outside the band of %g%%.", *c.verdict.GuardPct, c.axis.BandPct)
}

// reject names the reason for a gain that falls short.
func (c *candidate) reject(decision stats.Decision, gain float64, basis string) ruling {
	outcome := events.Revert
	if c.axis.Guarded && !c.regression() {
		outcome = events.Recorded
		switch holds := c.axis.Holds(gain); {
		case !holds && !c.guardHolds():
			return rulef(events.Revert, events.BothAxesRegressed, "Interactivity fell by more than the band %s. %s", basis, c.guardFell())
		case !c.guardHolds() && gain >= c.test().MinGain:
			return c.tradeoff()
		case !holds && c.verdict.GuardPct != nil && *c.verdict.GuardPct >= c.axis.MinGainPct:
			return rulef(outcome, events.Tradeoff, "It gives up interactivity for %+.1f%% total throughput.", *c.verdict.GuardPct)
		case decision == stats.Regressed:
			decision = stats.BelowThreshold
		}
	}
	switch {
	case decision == stats.Regressed:
		return rulef(outcome, events.Regressed, "Clearly worse than the anchor %s.", basis)
	case c.regression():
		return rulef(outcome, events.GainUnproven, "Inconclusive %s: a loss of %g%% is neither shown nor ruled out.", basis, c.plan.Grading.MaxLossPct)
	case decision == stats.BelowThreshold:
		return rulef(outcome, events.GainBelowThreshold, "The gain is estimated under the %g%% that a KEEP needs, %s.", c.axis.MinGainPct, basis)
	}
	return rulef(outcome, events.GainUnproven, "The gain cannot be told from noise %s.", basis)
}

// rescuesEveryPair reports whether the candidate met the limits, and the anchor broke them, in every pair.
func rescuesEveryPair(pairs []pair) bool {
	for _, p := range pairs {
		if len(p.anchor.Broken) == 0 || len(p.candidate.Broken) > 0 {
			return false
		}
	}
	return true
}

// rescuePairs is how many such pairs prove it. A variant that changes nothing
// wins one at most a quarter of the time, when both sides sit right on a limit.
// The count holds false_keep_rate, so max_pairs does not shorten it.
func (c *candidate) rescuePairs() int {
	return max(fewestPairs, int(math.Ceil(math.Log(c.plan.Grading.FalseKeepRate)/math.Log(0.25))))
}

// cutsReplies guards natural replies, whose length nothing else checks: the
// candidate's may be shorter than the anchor's by that many bands at most.
func (c *candidate) cutsReplies(anchors, own []grading.Reading, bands float64) (ruling, bool) {
	if w := c.plan.Workload; w.OutputTokens != nil && w.Kind != events.KindCommand || c.scripted() {
		return ruling{}, false
	}
	length, ok := change(anchors, own, func(r grading.Reading) *float64 {
		m := r.Metrics
		if m.OutputTokens == nil || m.Completed == nil || *m.Completed == 0 {
			return nil
		}
		return new(float64(*m.OutputTokens) / float64(*m.Completed))
	})
	if !ok || c.axis.Holds(length/bands) {
		return ruling{}, false
	}
	return rulef(events.Failed, events.InvalidMeasurement,
		"Its replies are %.1f%% shorter than the anchor's, so their speeds do not compare.", -pct(length)), true
}

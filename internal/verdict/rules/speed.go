package rules

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/grading"
)

// speedFinding is what the measurements say: the kind of attempt that is needed next, or else a ruling.
type speedFinding struct {
	needs events.Purpose
	// promising says that the screen was a clear win, and likely that the evidence so far points to a KEEP.
	promising, likely bool
	ruling
}

func (f speedFinding) rulesOutKeep() bool { return f.needs == "" && f.outcome != events.Keep }

// SpeedTest returns what a candidate has to show on an axis.
func SpeedTest(g events.Grading, axis grading.Axis) stats.Test {
	test := stats.Test{Alpha: g.FalseKeepRate, MaxPairs: g.MaxPairs, MinGain: LogRatio(axis.MinGainPct)}
	if g.Mode == events.ModeRegression {
		test.MinGain, test.Null = math.Inf(-1), LogRatio(-g.MaxLossPct)
	}
	return test
}

// MaxPairs is the most pairs that the candidate gets.
func (c *Candidate) MaxPairs() int { return ptr.Or(c.Variant.MaxPairs, c.plan.Grading.MaxPairs) }

// test is the candidate's own. On running servers the two ends of its interval share what the guards leave of the error rate.
func (c *Candidate) test() stats.Test {
	test := SpeedTest(c.plan.Grading, c.Axis)
	test.MaxPairs, test.Screened, test.Version1 = c.MaxPairs(), c.screened, c.s.Rules < 2
	if c.plan.ComparesRunning() {
		test.Rounds, test.Alpha = true, (1-guardsShare)*test.Alpha/2
		test.RoundSeconds = ptr.Value(ptr.Value(c.s.Baseline.Data.Metrics).DurationS)
	}
	return test
}

// speed judges the screen and the pairs, and writes their figures into the verdict.
func (c *Candidate) speed() speedFinding {
	var noise stats.Noise
	switch {
	case c.plan.ComparesRunning(): // Rounds are cheap enough to need no screen, and no noise but their own.
	case c.screen == nil && !c.plan.TestsRegression():
		return speedFinding{needs: events.ForScreen}
	default:
		noise = c.past.Noise(c.Axis)
	}
	more, gains := speedFinding{needs: events.ForPair}, logRatios(c.pairs)
	if c.screen != nil {
		anchors, guessed := c.anchors, len(c.anchors) == 0
		if guessed {
			// The stack is a guess, and its only launch so far is a screen. That is enough to spot a clear win, but not to reject anything.
			anchors = ReadValid(c.Axis, c.past.lastKeptScreen())
		}
		screening := c.test().Screen(scores(anchors), c.screen.Score, noise, c.past.screenScores(c.Axis)...)
		more.promising, gains = screening.Promising, append(gains, screening.Gain)
		if len(anchors) > 0 && !c.screen.NoRate && !anyWithoutRate(anchors) {
			c.screened = &screening.Lenient
		}
		switch _, started := c.Pairs(); {
		case started > 0: // Once pairs have begun, the screen alone decides nothing.
		case !guessed:
			if result := c.judgeScreen(screening); result.outcome != "" {
				return speedFinding{ruling: result}
			}
		case !more.promising && c.Index > len(c.s.Verdicts):
			return speedFinding{needs: events.ForScreen} // The screen can be judged once the stack has launches of its own.
		}
	}
	more.likely = c.looksLikeAWin(gains, noise)
	// The test stops at its first decision, whatever was measured after it.
	for step, n := c.test().Step(), c.test().Step(); n <= len(c.pairs); n += step {
		if result := c.judgePairs(c.pairs[:n], noise); result.outcome != "" {
			return speedFinding{ruling: result}
		}
	}
	return more
}

// looksLikeAWin guesses the verdict from every gain seen so far. The bar is high, because a wrong guess wastes the work of other slots.
func (c *Candidate) looksLikeAWin(gains []float64, noise stats.Noise) bool {
	const standardErrors = 2.9
	mean := stat.Mean(gains, nil)
	return mean >= c.test().MinGain && mean > standardErrors*noise.SD*math.Sqrt(2/float64(len(gains)))
}

// judgeScreen returns the zero ruling unless the screen alone rules out a KEEP.
func (c *Candidate) judgeScreen(screening stats.Screening) ruling {
	own := []grading.Reading{*c.screen}
	c.fillIn(c.anchors, own, screening.Gain, screening.Low, screening.High)
	switch meetsLimits := BrokenLimits(c.anchors) != nil && BrokenLimits(own) == nil; {
	case c.Work(0).FallsShort():
		return lessWork
	case c.screen.NoRate:
		return overLimits
	case !screening.Drop || meetsLimits:
		return ruling{}
	case c.Variant.MaxPairs != nil && !screening.Regressed: // Several earlier pairs spoke for it, so one launch has to be clearly slower.
		return ruling{}
	case c.screen.AtMost:
		return lessWork
	case screening.Regressed:
		return c.reject(stats.Regressed, screening.Gain)
	case screening.Gain < c.test().MinGain:
		return c.reject(stats.BelowThreshold, screening.Gain)
	}
	return c.reject(stats.Unproven, screening.Gain)
}

// judgePairs returns the zero ruling when the test needs another pair.
func (c *Candidate) judgePairs(pairs []pair, noise stats.Noise) ruling {
	ratios, guards := logRatios(pairs), c.guards(pairs)
	result := c.test().Judge(ratios, noise)
	quiet := result.Decision == stats.Continue && !guards.exceeded() && c.isQuietLook(pairs)
	if quiet && len(pairs)+c.test().Step() <= len(c.pairs) {
		return ruling{} // The next look fills in the figures.
	}
	anchors, own := sides(pairs)
	c.fillIn(anchors, own, result.Gain, result.Low, result.High)
	c.Verdict.Pairs = len(pairs)
	c.Verdict.Test = &events.SpeedTest{
		LogRatios: ratios, NoisePct: 100 * noise.SD, NoiseDF: noise.DF,
		Statistic: finite(result.Statistic), Boundary: finite(result.Boundary),
	}
	if result.OwnNoise {
		c.Verdict.Test.NoiseDF = 0
	}
	if result.OwnBoundary > 0 {
		c.Verdict.Test.OwnSpread = &events.OwnSpreadTest{ScreenLogRatio: c.screened, Statistic: result.OwnStatistic, Boundary: result.OwnBoundary}
	}
	if quiet {
		return ruling{}
	}
	work := c.Work(len(pairs))
	if work.FallsShort() && (result.Decision != stats.Continue || len(pairs) >= FewestPairs) {
		return lessWork
	}
	if result.SetAside > 0 {
		c.Verdict.Test.SetAside = &result.SetAside
	}
	return c.applyGuards(c.ruleOnPairs(pairs, own, result, work), guards, len(pairs))
}

// ruleOnPairs rules on pairs that did the same work, guards aside. own holds the candidate's side of them.
func (c *Candidate) ruleOnPairs(pairs []pair, own []grading.Reading, result stats.Result, work WorkComparison) ruling {
	switch regression := c.plan.TestsRegression(); {
	case onlyCandidateMeetsLimits(pairs) && len(pairs) < c.pairsToProveLimits():
		return ruling{}
	case onlyCandidateMeetsLimits(pairs):
		return c.keepIfEarned(events.LimitsMet, len(pairs), work, nil)
	case anyWithoutRate(own) && BrokenLimits(own) != nil && len(pairs) >= FewestPairs:
		return overLimits
	case result.Decision == stats.Continue:
		return ruling{}
	case result.Decision != stats.Proven && OnlyBounded(own):
		return lessWork // A bound can prove a gain, and nothing else.
	case result.Decision != stats.Proven && (!regression || BrokenLimits(own) == nil):
		if result.Decision == stats.Unproven && result.MorePairs > 0 {
			c.Verdict.Test.MorePairs = &result.MorePairs
		}
		return c.reject(result.Decision, result.Gain)
	case BrokenLimits(own) != nil:
		return overLimits
	case !c.guardHolds():
		return c.costsElsewhere()
	case regression:
		return c.keepIfEarned(events.NoRegression, len(pairs), work, &result)
	}
	return c.keepIfEarned(events.GainProven, len(pairs), work, &result)
}

// keepIfEarned keeps a candidate that has passed its test, unless it passed by doing a little less or by moving time
// about. proof is nil when its speed does not matter. Where noise may be to blame, it asks for more pairs while it can.
func (c *Candidate) keepIfEarned(reason events.Reason, pairs int, work WorkComparison, proof *stats.Result) ruling {
	timing, test := c.Timing(pairs), c.test()
	headStart, last, doubt := HeadStart(work, timing), test.IsLast(pairs), work.InDoubt() || c.LosesMore(pairs)
	switch {
	case c.movesTime(timing), c.TakesLonger(timing) && last:
		return c.costsElsewhere()
	case c.TakesLonger(timing), doubt && !last:
		return ruling{}
	case doubt:
		return ruling{events.Revert, events.GainUnproven}
	case proof == nil || headStart == 0 || proof.Low-headStart > test.Null && proof.Gain-headStart >= test.MinGain:
		return ruling{events.Keep, reason}
	case last || proof.Gain-headStart <= max(test.Null, test.MinGain):
		return ruling{events.Revert, events.GainUnproven}
	}
	return ruling{}
}

// HeadStart is how much of a gain, as a log ratio, proves nothing.
func HeadStart(work WorkComparison, timing Timing) float64 {
	const rounding = 1e-9
	if sum := work.HeadStart + timing.HeadStart; sum > rounding {
		return sum
	}
	return 0
}

// costsElsewhere rules on a candidate that gains on the objective at the cost of what guards it.
func (c *Candidate) costsElsewhere() ruling {
	if c.plan.TestsRegression() {
		return ruling{events.Revert, events.Regressed}
	}
	return tradeoff
}

// fillIn writes a comparison's figures into the verdict.
func (c *Candidate) fillIn(anchors, own []grading.Reading, gain, low, high float64) {
	v := c.Verdict
	v.GradedOn, v.GainPct, v.GainIntervalPct, v.Metrics = &c.Axis.Objective, finite(pct(gain)), intervalPct(low, high), median(own)
	if anyWithoutRate(anchors, own) {
		v.GainPct, v.GainIntervalPct = nil, nil
	}
	v.DegradeReason = ptr.NonZero(c.Axis.DegradeReason)
	guard, ok := change(anchors, own, func(r grading.Reading) *float64 { return r.Guard })
	if !ok {
		guard, ok = change(anchors, own, func(r grading.Reading) *float64 { return r.OutputGuard })
	}
	if ok {
		v.GuardPct = finite(pct(guard))
	}
}

func (c *Candidate) guardHolds() bool { return GuardHolds(c.Axis, c.Verdict) }

// GuardHolds reports whether total throughput stayed within the band, where that guards the objective.
func GuardHolds(axis grading.Axis, v *events.VerdictReached) bool {
	return v.GuardPct == nil || axis.Holds(LogRatio(*v.GuardPct))
}

// reject names the reason for a gain that falls short.
func (c *Candidate) reject(decision stats.Decision, gain float64) ruling {
	outcome := events.Revert
	if c.Axis.Guarded && !c.plan.TestsRegression() {
		outcome = events.Recorded
		switch holds := c.Axis.Holds(gain); {
		case !holds && !c.guardHolds():
			return ruling{events.Revert, events.BothAxesRegressed}
		case !c.guardHolds() && gain >= c.test().MinGain,
			!holds && c.Verdict.GuardPct != nil && *c.Verdict.GuardPct >= c.Axis.MinGainPct:
			return tradeoff
		case decision == stats.Regressed:
			decision = stats.BelowThreshold
		}
	}
	switch {
	case decision == stats.Regressed:
		return ruling{outcome, events.Regressed}
	case decision == stats.BelowThreshold && !c.plan.TestsRegression():
		return ruling{outcome, events.GainBelowThreshold}
	}
	return ruling{outcome, events.GainUnproven}
}

// onlyCandidateMeetsLimits reports whether the candidate met the limits, and the anchor broke them, in every pair.
func onlyCandidateMeetsLimits(pairs []pair) bool {
	for _, p := range pairs {
		if len(p.anchor.Broken) == 0 || len(p.candidate.Broken) > 0 {
			return false
		}
	}
	return true
}

// pairsToProveLimits is how many such pairs in a row earn a KEEP. A variant that changes nothing gets such a pair
// at most a quarter of the time, when both sides sit right on a limit. The count follows from false_keep_rate, so max_pairs does not shorten it.
func (c *Candidate) pairsToProveLimits() int {
	return max(FewestPairs, int(math.Ceil(math.Log(c.plan.Grading.FalseKeepRate)/math.Log(0.25))))
}

package explain

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/verdict/rules"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// Verdict returns a copy of the verdict on a candidate, with its detail and its notes filled in.
func Verdict(s *sharedstate.State, c *rules.Candidate, reached *events.VerdictReached) *events.VerdictReached {
	v := verdict{VerdictReached: *reached, s: s, plan: s.Plan(), c: c}
	v.anchors, v.own = c.Readings(v.Pairs)
	v.Detail, v.Notes = v.withScope(v.detail())+v.goOn(), c.Notes
	return &v.VerdictReached
}

// verdict is a verdict with the evidence that its sentences may quote.
type verdict struct {
	events.VerdictReached
	s            *sharedstate.State
	plan         *events.Plan
	c            *rules.Candidate
	anchors, own []grading.Reading
}

func (v verdict) detail() string {
	switch v.Outcome {
	case events.Keep:
		return v.kept() + uncompared(v.c.Work(v.Pairs)) + " " + v.checks()
	case events.Failed:
		return v.failure()
	}
	switch v.Reason {
	case events.Duplicate:
		return fmt.Sprintf("It is the same launch as %s.", v.c.DuplicateOf)
	case events.SettledEarlier, events.InRecipe:
		return v.skippedForEarlier()
	case events.OutOfBudget:
		if v.s.Stopped() {
			return "The session was stopped before it was decided." + v.lossRuledOut()
		}
		if n, _ := v.c.Pairs(); v.plan.ComparesRunning() && n < stats.FewestRoundPairs {
			return fmt.Sprintf("The budget ran out after %s of rounds, and a decision takes at least %d. Raise the budget, or make the rounds shorter.",
				wording.Count(n, "pair"), stats.FewestRoundPairs)
		}
		return "The budget ran out before it was decided." + v.lossRuledOut()
	case events.AccuracyDrop, events.AccuracyUnproven:
		return v.accuracy()
	case events.FidelityDrop, events.FidelityUnproven:
		return v.fidelity()
	case events.AccuracyUnavailable:
		if v.plan.HasQualityGate() {
			return v.quality()
		}
		return v.noScore()
	case events.GuardExceeded, events.GuardUnproven:
		return fmt.Sprintf("Measured %s: %s", v.basis(), v.guards())
	case events.LimitExceeded:
		return "It " + missesLimits(v.own)
	}
	if v.Reason == events.GainUnproven && v.c.LosesMore(v.Pairs) {
		return v.againstBaseline("Requests failed in more of its rounds than of the anchor's, and those rounds are left out of its figures.")
	}
	// A test that gave up early had found that even all of its pairs would not settle it, so a smaller number would mislead.
	if v.Test != nil && v.Test.MorePairs != nil && (v.plan.ComparesRunning() || v.Pairs+*v.Test.MorePairs > v.c.MaxPairs()) {
		return fmt.Sprintf("%s About %s would settle it.", v.tooSlow(), wording.Count(*v.Test.MorePairs, "more pair"))
	}
	return v.tooSlow()
}

// againstBaseline rewords one of Gainsay's own sentences for a regression test of running servers, where the anchor is always the baseline.
func (v verdict) againstBaseline(sentence string) string {
	if v.plan.ComparesRunning() && v.plan.TestsRegression() {
		return strings.ReplaceAll(sentence, "anchor", "baseline")
	}
	return sentence
}

// missesLimits ends a sentence about launches that did not meet the limits.
func missesLimits(launches []grading.Reading) string {
	verb := "breaks a limit"
	if rules.LimitsUnknown(launches) {
		verb = "is not shown to meet a limit"
	}
	return fmt.Sprintf("%s: %s.", verb, strings.Join(rules.BrokenLimits(launches), "; "))
}

// basis names the measurements that the verdict rests on.
func (v verdict) basis() string {
	switch {
	case v.Pairs == 0:
		return "in the screen"
	case v.plan.ComparesRunning():
		return "over " + wording.Count(v.Pairs, "pair") + " of rounds"
	case v.plan.Rerun != nil:
		return "over " + wording.Count(v.Pairs, "fresh pair")
	case v.Test != nil && v.Test.SetAside != nil:
		return fmt.Sprintf("over %s (pair %d was an outlier, and is left out of the figures)", wording.Count(v.Pairs, "pair"), *v.Test.SetAside)
	}
	return "over " + wording.Count(v.Pairs, "pair")
}

func (v verdict) kept() string {
	switch {
	case v.plan.Rerun != nil:
		return fmt.Sprintf("Confirmed %s.", v.basis())
	case v.Reason == events.LimitsMet:
		return fmt.Sprintf("It met the limits in all %s, where the anchor broke them (%s).", wording.Count(v.Pairs, "pair"), strings.Join(rules.BrokenLimits(v.anchors), "; "))
	case v.Reason == events.NoRegression:
		return fmt.Sprintf("Proven to lose less than %g%% %s.", v.plan.Grading.MaxLossPct, v.basis())
	}
	if rules.OnlyBounded(v.own) {
		return fmt.Sprintf("Proven better %s, by the most that its TPOT can have been, since its replies come all at once.", v.basis())
	}
	return fmt.Sprintf("Proven better %s.", v.basis())
}

func (v verdict) failure() string {
	switch {
	case v.c.Refusal != nil:
		return v.c.Refusal.Error()
	case v.Reason != events.InvalidMeasurement:
		return rules.FailureDetail(v.c.Settled)
	case v.GradedOn == nil && v.Metrics != nil: // It never got as far as a comparison.
		last := cmp.Or(v.c.Axis.Read(&v.c.Launch, &events.LoadMeasured{Metrics: *v.Metrics}).Invalid, droppedRequests(v.Metrics))
		if lost := lostRequests(v.c); lost != "" {
			return lost + "The last: " + last
		}
		return last
	}
	if work := v.c.Work(v.Pairs); work.FallsShort() {
		return v.againstBaseline(difference(work.Shortfall)) + ", so their speeds do not compare."
	}
	return fmt.Sprintf("It has no %s, because its replies came all at once, and the most that it can have been proves nothing %s.", v.c.Axis.Metric(), v.basis())
}

// tooSlow explains a verdict whose measured speed did not earn a KEEP.
func (v verdict) tooSlow() string {
	axis, maxLoss, rerun := v.c.Axis, v.plan.Grading.MaxLossPct, v.plan.Rerun != nil
	guardFell := ""
	if !rules.GuardHolds(axis, &v.VerdictReached) {
		guardFell = fmt.Sprintf("Total throughput changed by %+.1f%%, outside the band of %g%%.", *v.GuardPct, axis.BandPct)
	}
	if unearned := v.unearned(); unearned != "" && guardFell == "" {
		return unearned
	}
	switch v.Reason {
	case events.BothAxesRegressed:
		return fmt.Sprintf("Interactivity fell by more than the band %s. %s", v.basis(), guardFell)
	case events.Tradeoff:
		if guardFell == "" && v.GuardPct != nil {
			return fmt.Sprintf("It gives up interactivity for %+.1f%% total throughput.", *v.GuardPct)
		}
		return guardFell
	case events.GainBelowThreshold:
		return fmt.Sprintf("The gain is estimated under the %g%% that a KEEP needs, %s.", axis.MinGainPct, v.basis())
	case events.Regressed:
		switch {
		case v.Metrics == nil && len(v.c.CutOffScreens()) > 0:
			return v.cutOff()
		case rerun:
			return fmt.Sprintf("Clearly worse than the baseline %s.", v.basis())
		case v.plan.TestsRegression() && v.GainPct != nil && *v.GainPct >= -maxLoss:
			return guardFell
		}
		return v.againstBaseline(fmt.Sprintf("Clearly worse than the anchor %s.", v.basis()))
	}
	switch {
	case rerun:
		return fmt.Sprintf("The claim cannot be told from noise %s.", v.basis())
	case v.c.Variant.Origin() == events.FromProbe && v.Outcome == events.Recorded:
		return "The search asked only for its screen."
	case v.plan.TestsRegression():
		return fmt.Sprintf("Inconclusive %s: a loss of %g%% is neither shown nor ruled out.", v.basis(), maxLoss) + v.lossRuledOut()
	}
	return fmt.Sprintf("The gain cannot be told from noise %s.", v.basis())
}

// cutOff explains a screen that was too slow to be worth finishing.
func (v verdict) cutOff() string {
	screen := v.c.CutOffScreens()[0]
	load := screen.Loads[0]
	text := fmt.Sprintf("Its screen was cut off after %s, with %d of %d requests finished", *load.CutOffAfter, screen.Requests, *load.Requests)
	if loss := v.c.CutOffLossPct(screen); loss != nil {
		text += fmt.Sprintf(": it was by then at least %.0f%% worse than the anchor", math.Floor(*loss))
	}
	return text + "."
}

// lossRuledOut is a sentence to append, which says what the pairs of an undecided regression test do show.
func (v verdict) lossRuledOut() string {
	const useless = -50 // A bound below this, in per cent, says only that there were too few pairs.
	if !v.plan.TestsRegression() || v.Pairs < rules.FewestPairs || v.GainIntervalPct == nil {
		return ""
	}
	switch low := v.GainIntervalPct[0]; {
	case low >= 0:
		return fmt.Sprintf(" It rules out any loss of %s.", v.c.Axis.Metric())
	case low < useless:
		return " Its pairs are too few or too noisy to rule out even a large loss."
	default:
		return fmt.Sprintf(" It rules out a loss of more than %.1f%%.", math.Ceil(-10*low)/10)
	}
}

// checks says what a KEEP's answers passed.
func (v verdict) checks() string {
	switch {
	case v.plan.Fidelity == nil:
		return v.accuracy()
	case v.plan.Accuracy == nil:
		return v.fidelity()
	}
	return v.accuracy() + " " + v.fidelity()
}

func (v verdict) accuracy() string {
	spec, test := v.plan.Accuracy, v.AccuracyTest
	switch {
	case spec == nil:
		return "Accuracy was not checked."
	case v.plan.HasQualityGate():
		return v.quality()
	case test == nil:
		return v.noScore()
	}
	// An item that is asked several times counts with its mean, so these can be fractions.
	changed := fmt.Sprintf("It lost %g and won %g of %d answers", math.Round(test.Lost*10)/10, math.Round(test.Won*10)/10, test.Items)
	switch {
	case v.Reason == events.AccuracyDrop:
		return fmt.Sprintf("%s: a drop of %.1f points, against a margin of %g.", changed, test.DropPct, spec.MaxDropPct)
	case !v.AccuracyChecked:
		return "Accuracy was not checked: the baseline scores too low for a drop to show."
	case v.Reason == events.AccuracyUnproven:
		detail := fmt.Sprintf("%s, which leaves room for a drop of %.1f points, against a margin of %g.", changed, test.BoundPct, spec.MaxDropPct)
		if test.MoreItems != nil {
			detail += fmt.Sprintf(" About %s would settle it.", wording.Count(*test.MoreItems, "more item"))
		}
		return detail
	case test.BoundPct <= 0:
		return changed + ", which leaves no room for a drop."
	}
	return fmt.Sprintf("%s, so any drop is within %.1f points.", changed, test.BoundPct)
}

func (v verdict) noScore() string {
	if v.Accuracy != nil && v.Accuracy.Missing == 0 && v.Accuracy.Score == nil {
		return "Every one of its answers errored, so it has no score."
	}
	for _, a := range v.c.Settled {
		if f := a.LaunchFailure(events.Candidate); f != nil {
			return "The server failed while answering (" + failureWords(f) + ")."
		}
	}
	return "Some answers never got a grade."
}

func (v verdict) quality() string {
	switch v.Reason {
	case events.AccuracyDrop:
		return "Its quality_gate failed: " + qualityProblem(v.c.Measurements())
	case events.AccuracyUnavailable:
		_, gate := rules.QualityCard(v.c.Measurements())
		if weak := v.c.WeakGate(); gate == nil && weak != "" {
			return "It gave no usable quality_gate: " + weak + "."
		}
		return "It gave no usable quality_gate: " + qualityProblem(v.c.Measurements())
	}
	return "Its quality_gate passed on every launch."
}

func qualityProblem(loads []*events.LoadMeasured) string {
	if _, gate := rules.QualityCard(loads); gate != nil {
		return gate.Detail
	}
	return "the result has none"
}

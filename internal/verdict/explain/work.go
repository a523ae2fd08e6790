package explain

import (
	"fmt"
	"math"

	"gainsay/events"
	"gainsay/internal/verdict/rules"
)

func pct(logRatio float64) float64 { return 100 * math.Expm1(logRatio) }

// shortfall says how a candidate did less than the anchor.
func shortfall(w rules.WorkComparison) string {
	const consequence = ", so their speeds do not compare."
	switch less := -pct(w.Change); w.Shortfall {
	case rules.MissingCount:
		return fmt.Sprintf("Its results have no %s, and the anchor's do%s", w.Missing, consequence)
	case rules.FewerRequests:
		return fmt.Sprintf("It completed %.1f%% fewer requests than the anchor%s", less, consequence)
	case rules.FewerPromptTokens:
		return fmt.Sprintf("It read %.1f%% fewer prompt tokens than the anchor%s", less, consequence)
	case rules.ShorterReplies:
		return fmt.Sprintf("Its replies are %.1f%% shorter than the anchor's%s", less, consequence)
	case rules.ShorterTail:
		return fmt.Sprintf("Its longest replies are %.1f%% shorter than the anchor's%s", less, consequence)
	case rules.LessText:
		return fmt.Sprintf("It streamed %.1f%% less than the anchor for each token that its usage claims%s", less, consequence)
	default:
		return ""
	}
}

// droppedRequests is empty for a measurement whose requests all finished.
func droppedRequests(m *events.Metrics) string {
	unfinished, of := rules.Unfinished(m)
	if unfinished == 0 {
		return ""
	}
	return fmt.Sprintf("%d of its %d requests failed or were cut short, which is more than in any launch of the anchor", unfinished, of)
}

// unearned explains a verdict whose figures look good enough for a KEEP, or is empty if they were not to blame.
func (v verdict) unearned() string {
	timing, floor := v.c.Timing(v.Pairs), 0.0
	if v.plan.TestsRegression() {
		floor = -v.plan.Grading.MaxLossPct
	}
	proven := v.Pairs > 0 && v.GainIntervalPct != nil && v.GainIntervalPct[0] > floor
	switch moved := v.Reason == events.Tradeoff || v.Reason == events.Regressed && proven; {
	case moved && v.c.TakesLonger(timing):
		return fmt.Sprintf("Its requests take %.1f%% longer from end to end, %s.", pct(timing.Longer), v.basis())
	case moved && timing.HeldBack:
		return fmt.Sprintf("Its tokens come closer together mostly because the first comes later, %s.", v.basis())
	case v.Reason == events.GainUnproven && proven && v.c.HeadStart(v.Pairs) > 0:
		return fmt.Sprintf("Up to %.1f%% of gain could come from other work than the anchor's or from when its tokens are sent, and the rest is not proven %s.",
			pct(v.c.HeadStart(v.Pairs)), v.basis())
	}
	return ""
}

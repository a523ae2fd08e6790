package explain

import (
	"fmt"
	"math"

	"gainsay/events"
	"gainsay/internal/verdict/rules"
)

func pct(logRatio float64) float64 { return 100 * math.Expm1(logRatio) }

// difference says how a candidate's work differed from the anchor's.
func difference(d rules.Difference) string {
	size, fewer, shorter := math.Abs(pct(d.Change)), "fewer", "shorter"
	if d.Change > 0 {
		fewer, shorter = "more", "longer"
	}
	switch d.Kind {
	case rules.MissingCount:
		return fmt.Sprintf("Its results have no %s, and the anchor's do", d.Missing)
	case rules.RequestCount:
		return fmt.Sprintf("It completed %.1f%% fewer requests than the anchor", size)
	case rules.PromptTokens:
		return fmt.Sprintf("It read %.1f%% %s prompt tokens than the anchor (%.0f a request, against %.0f)", size, fewer, d.Own, d.Anchor)
	case rules.ProbeTokens:
		return fmt.Sprintf("By its probes it reads %.0f tokens of a text in which the anchor reads %.0f, with no other model, tokenizer or template", d.Own, d.Anchor)
	case rules.ReplyLength:
		return fmt.Sprintf("Its replies are %.1f%% %s than the anchor's", size, shorter)
	case rules.TailLength:
		return fmt.Sprintf("Its longest replies are %.1f%% shorter than the anchor's", size)
	case rules.CostlyReplies:
		return fmt.Sprintf("It cut short its replies to requests that take the anchor longest (%.0f bytes of text, against %.0f)", d.Own, d.Anchor)
	case rules.TextPerToken:
		return fmt.Sprintf("It streamed %.1f%% less text than the anchor for each token that it claims", size)
	case rules.EventSize:
		return fmt.Sprintf("Without usage, its events make the same text count as %.1f%% %s tokens", size, fewer)
	default:
		return ""
	}
}

// uncompared is the sentence, with a space before it, on the work that neither side counted. It is empty if there is none.
func uncompared(w rules.WorkComparison) string {
	switch {
	case w.PromptsUncounted && w.RepliesUncounted:
		return " For want of token counts, neither how much of each prompt it read nor the length of its replies could be compared."
	case w.PromptsUncounted:
		return " For want of token counts, how much of each prompt it read could not be compared."
	case w.RepliesUncounted:
		return " For want of token counts, the length of its replies could not be compared."
	}
	return ""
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
	case v.Reason != events.GainUnproven || v.Pairs == 0 || !proven && v.Test != nil && v.Test.MorePairs != nil:
		return ""
	}
	work, cause := v.c.Work(v.Pairs), "It sends its tokens later, or in bursts"
	if work.HeadStart >= timing.HeadStart {
		cause = difference(work.Largest)
	}
	switch headStart := rules.HeadStart(work, timing); {
	case work.Doubt.Kind == rules.CostlyReplies:
		return fmt.Sprintf("%s, %s.", difference(work.Doubt), v.basis())
	case work.InDoubt():
		varying := "replies"
		if work.Doubt.Kind == rules.PromptTokens {
			varying = "prompts"
		}
		return fmt.Sprintf("Its %s vary, and may be up to %.0f%% shorter than the anchor's, %s. More requests or pairs would settle it.", varying, -pct(work.Doubt.Change), v.basis())
	case rules.OnlyBounded(v.anchors):
		return "The anchor's replies come all at once, so it has no TPOT to gain on."
	case proven && headStart > 0:
		return fmt.Sprintf("%s. That could explain a gain of %.1f%%, and the rest is not proven %s.", cause, pct(headStart), v.basis())
	}
	return ""
}

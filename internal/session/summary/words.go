package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/ptr"
)

var reasonWords = map[events.Reason]string{
	events.GainProven:                 "proven faster",
	events.LimitsMet:                  "brings the server within its limits",
	events.NoRegression:               "proven no slower",
	events.Regressed:                  "slower",
	events.GainBelowThreshold:         "no gain worth keeping",
	events.GainUnproven:               "too close to call",
	events.BothAxesRegressed:          "worse on both axes",
	events.LimitExceeded:              "not shown to meet the limits",
	events.GuardExceeded:              "breaks a guard",
	events.GuardUnproven:              "a guard is not proven",
	events.AccuracyDrop:               "loses accuracy",
	events.AccuracyUnproven:           "accuracy not proven",
	events.AccuracyUnavailable:        "accuracy could not be checked",
	events.FidelityDrop:               "damages the replies",
	events.FidelityUnproven:           "fidelity not proven",
	events.Tradeoff:                   "a trade-off",
	events.Duplicate:                  "same as an earlier launch",
	events.OutOfBudget:                "left undecided",
	events.Reported:                   "as its source reports",
	events.Reason(events.BadArgument): "the server refused an argument",
	events.Reason(events.NotReady):    "never became ready",
	events.Reason(events.GPUOccupied): "the GPU was in use",
}

// ReasonWords puts the reason of a verdict, or the cause of a failure, into a few words.
func ReasonWords[Code events.Reason | events.Cause](code Code) string {
	return cmp.Or(reasonWords[events.Reason(code)], Spaced(string(code)))
}

var stopWords = map[string]string{
	events.StopConverged:        "nothing was left to try",
	events.StopEvaluated:        "the measurement is done",
	events.StopRegressionTested: "every variant was tested",
	events.StopTimeExhausted:    "the budget ran out",
	events.StopByUser:           "it was asked to stop",
	events.StopBaselineFailed:   "the baseline failed",
	events.StopBaselineAccuracy: "the baseline gave no answers",
	events.StopUninformative:    "the answers cannot be checked",
	events.StopAnchorFailed:     "the anchor failed",
	events.StopHostFailed:       "the host failed",
	events.StopServerChanged:    "the server changed",
	events.StopErrorsMounted:    "too many rounds failed",
	events.StopSweepFailed:      "the sweep failed",
}

// StopWords puts the reason that a session stopped for into a few words. An import may bring a reason of its own.
func StopWords(reason string) string { return cmp.Or(stopWords[reason], Spaced(reason)) }

// Spaced writes a code that has no wording of its own, such as out_of_memory, as plain words.
func Spaced(code string) string { return strings.ReplaceAll(code, "_", " ") }

// ShortID is the start of a session's id, which every command accepts. It holds the millisecond in which the session began.
// Hints use it because a name passes to the next session that is given it.
func ShortID(id string) string { return id[:min(len(id), len("01234567-89ab"))] }

var shortLatencies = map[string]string{"ttft": "TTFT", "tpot": "TPOT", "itl": "ITL", "e2el": "end-to-end"}

// ShortName is a metric's name where there is little room, such as "TTFT p99".
func ShortName(key string) string {
	latency, statistic, _ := strings.Cut(strings.TrimSuffix(key, "_ms"), "_")
	if name := shortLatencies[latency]; name != "" {
		return name + " " + statistic
	}
	return MeasureOf(key).Name
}

// BottleneckWords names what bounds a server's speed.
func BottleneckWords(kind events.BottleneckKind) string {
	return strings.Replace(Spaced(string(kind)), "kv", "KV", 1)
}

// StatusWords gives the session's status, and why it stopped unless it simply finished its work.
func (s *Document) StatusWords() string {
	reason := ptr.Value(s.StopReason)
	if s.Status == events.StatusWithdrawn || slices.Contains([]string{"", "imported", events.StopConverged, events.StopEvaluated, events.StopRegressionTested}, reason) {
		return string(s.Status)
	}
	return fmt.Sprintf("%s (%s)", s.Status, StopWords(reason))
}

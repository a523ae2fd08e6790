package outside

import (
	"fmt"
	"math"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/load/metrics"
)

// leastLengthShare is how much of a length a result must show. InferenceX draws lengths from four fifths of it upward.
const leastLengthShare = 0.8

// HoldTo makes a valid result invalid if it shows less work than was asked for.
// It does nothing if the workload has no Asked.
func (r *Result) HoldTo(w *events.Workload, load events.Load) {
	doc, err := decode(r.Text)
	if w.Asked == nil || !r.Metrics.Valid || err != nil {
		return
	}
	f := figures{Metrics: r.Metrics}
	f.holdRequests(doc, w.Asked.Requests, load)
	if w.Asked.InputTokens {
		f.holdLength(metrics.CutPrompts, "prompts", f.InputTokens, w.InputTokens.Min)
	}
	if w.Asked.OutputTokens && w.OutputTokens != nil {
		f.holdLength(metrics.ShortReplies, "replies", f.OutputTokens, w.OutputTokens.Min)
	}
	rate := ptr.Value(load.Rate)
	if own, ok := number(doc["request_rate"]); ok {
		rate = own
	}
	slots, _ := number(doc["max_concurrency"])
	f.holdRate(rate, slots)
	f.Valid = len(f.InvalidReasons) == 0
	r.Metrics = f.Metrics
}

// PromptTokens returns how long the client's prompts were, by the plan or else by its result. It is 0 if neither says.
func PromptTokens(w *events.Workload, m *events.Metrics) int {
	if ptr.Value(w.Asked).InputTokens {
		return w.InputTokens.Max
	}
	return int(ptr.Value(metrics.PerRequest(m, m.InputTokens)))
}

// HoldToProbe makes m invalid if the server cut the probe. A client that counts its own prompts would not show that.
func HoldToProbe(m *events.Metrics, probe *events.Probe) {
	if probe == nil || probe.Tokens >= probe.LeastTokens {
		return
	}
	f := figures{Metrics: *m}
	f.invalidate(metrics.CutPrompts, "the server cut a probe as long as the client's prompts: of at least %d tokens it read %d. Give it a longer context, or send shorter prompts",
		probe.LeastTokens, probe.Tokens)
	f.Valid = false
	*m = f.Metrics
}

func (f *figures) holdRequests(doc object, asked bool, load events.Load) {
	want := ptr.Value(count(f.get(doc, "num_prompts")))
	if asked {
		want = max(want, ptr.Value(load.Requests))
	}
	if f.Completed != nil && (want-*f.Completed)*100 > maxFailedPct*want {
		f.invalidate(metrics.FailedRequests, "only %d of the %d requests asked for completed", *f.Completed, want)
	}
}

func (f *figures) holdLength(reason, what string, tokens *int, want int) {
	if tokens == nil || f.Completed == nil {
		return
	}
	if mean := float64(*tokens) / float64(*f.Completed); mean < leastLengthShare*float64(want) {
		f.invalidate(reason, "its %s had %.0f tokens on average, and the workload asks for %d", what, mean, want)
	}
}

// holdRate notes an open loop whose latencies cannot be relied on. Other clients time a request from when they sent it,
// and so leave out its wait for one of their slots. slots is 0 if there is no cap, or the result does not give it.
func (f *figures) holdRate(rate, slots float64) {
	if rate <= 0 || f.Completed == nil || f.DurationS == nil {
		return
	}
	// busyShare is how full the slots may be on average before requests wait for them as a rule.
	const busyShare = 0.8
	// The last request is due after window, give or take the chance in random arrivals. A reply later, the run should be over.
	requests, reply := float64(*f.Completed), ptr.Value(metrics.MeanE2ELMS(&f.Metrics))/1000
	window, margin := requests/rate, 1.02+2/math.Sqrt(requests)
	switch {
	case *f.DurationS > margin*window+2*reply:
		f.OpenLoop = &events.OpenLoop{Overloaded: true, Unsteady: new(fmt.Sprintf("the server fell behind: %g requests a second were due, and %d took %.3g s", rate, *f.Completed, *f.DurationS))}
	case slots > 0 && rate*reply > busyShare*slots:
		f.OpenLoop = &events.OpenLoop{Unsteady: new(fmt.Sprintf("the client's cap of %g held requests back, and its latencies leave that wait out", slots))}
	case reply > window:
		f.OpenLoop = &events.OpenLoop{Unsteady: new(metrics.TooShort(time.Duration(window*1e9), time.Duration(reply*1e9), rate))}
	}
}

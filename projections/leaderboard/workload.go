package leaderboard

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/engine"
	"gainsay/projections/sharedstate"
)

// workloadOf describes a session's workload in a few words, and returns an id that covers every setting that could
// change the result.
func workloadOf(s *sharedstate.State) (words, id string) {
	plan := s.Plan()
	shape := struct {
		events.Workload
		Ladder []int
		Script []string
	}{Workload: *plan.Workload, Ladder: plan.Grading.Ladder}
	w := &shape.Workload
	if s.Size.Known() {
		w.Requests = &s.Size.Data.Requests
	}
	w.WarmupRequests, w.RequestTimeout, w.Result = 0, 0, nil
	if len(w.ExtraBody) == 0 {
		w.ExtraBody = nil
	}
	if len(w.Goodput) == 0 || plan.Grading.Objective != "goodput" {
		w.Goodput = nil
	}
	// A longer replay of a trace sends different requests, so its length counts. Synthetic requests and prompts are
	// drawn from one distribution, so their number does not matter once it reaches the concurrency.
	if (w.Kind == events.KindSynthetic || w.Kind == events.KindPrompts) && (w.Requests == nil || *w.Requests >= w.Concurrency) {
		w.Requests, w.Duration = nil, nil
	}
	if baseline := plan.Server.Baseline; baseline.Engine == engine.Script {
		shape.Script = baseline.Argv
		return "script " + strings.Join(baseline.Argv, " "), digest(shape)
	}
	return describe(w, shape.Ladder), digest(shape)
}

func describe(w *events.Workload, ladder []int) string {
	parts := []string{w.Kind}
	switch {
	case len(w.Command) > 0:
		return "command " + strings.Join(w.Command, " ")
	case w.Data != nil:
		parts[0] += fmt.Sprintf(" %.8s", w.Data.SHA256)
	case w.OutputTokens == nil:
		parts = append(parts, span(w.InputTokens)+" tokens in, natural replies")
	default:
		parts = append(parts, span(w.InputTokens)+" tokens in, "+span(*w.OutputTokens)+" out")
	}
	if len(ladder) > 0 {
		parts = append(parts, fmt.Sprintf("concurrency %d to %d", ladder[0], ladder[len(ladder)-1]))
	} else if !w.Uncapped {
		parts = append(parts, fmt.Sprintf("concurrency %d", w.Concurrency))
	}
	if w.Rate != nil {
		parts = append(parts, fmt.Sprintf("%g requests/s", *w.Rate))
	}
	if w.Requests != nil {
		parts = append(parts, fmt.Sprintf("%d requests", *w.Requests))
	}
	if w.Duration != nil {
		parts = append(parts, w.Duration.String())
	}
	return strings.Join(parts, ", ")
}

func span(r events.Range) string {
	if r.Min == r.Max {
		return fmt.Sprint(r.Min)
	}
	return fmt.Sprintf("%d to %d", r.Min, r.Max)
}

func digest(v any) string {
	text, _ := json.Marshal(v) // every value here was read from JSON
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

package leaderboard

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/engine"
	"gainsay/projections/sharedstate"
)

// setWorkload describes a session's workload in a few words, and gives it an id that covers every setting that could
// change the result.
func (c *Conditions) setWorkload(s *sharedstate.State) {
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
	c.Workload = describe(w, shape.Ladder)
	if baseline := plan.Server.Baseline; baseline.Engine == engine.Script {
		shape.Script, c.Workload = baseline.Argv, "script "+strings.Join(baseline.Argv, " ")
	}
	c.WorkloadID = digest(shape)
	text, _ := json.Marshal(shape) // as in digest
	_ = json.Unmarshal(text, &c.settings)
}

// tellApart adds to the words of workloads that read the same the settings in which they differ.
func tellApart(boards []Board) {
	alike := map[string][]*Board{}
	for i := range boards {
		alike[boards[i].Workload] = append(alike[boards[i].Workload], &boards[i])
	}
	for _, group := range alike {
		for _, b := range group {
			for _, key := range slices.Sorted(maps.Keys(b.settings)) {
				value := string(b.settings[key])
				if slices.ContainsFunc(group, func(other *Board) bool { return other.settings != nil && string(other.settings[key]) != value }) {
					b.Workload += ", " + setting(strings.ToLower(key), value)
				}
			}
		}
	}
}

// setting writes a key with its value, which is JSON. A long value ends in its hash, since the difference may lie in what is cut.
func setting(key, value string) string {
	const most = 80
	if value == "null" {
		return "no " + key
	} else if len(value) > most {
		value = fmt.Sprintf("%s… (%.8s)", strings.ToValidUTF8(value[:most], ""), digest(value))
	}
	return key + " " + value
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

package rules

import (
	"math"
	"slices"

	"gainsay/events"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/evidence"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// historyDepth bounds how many variants back the gate looks, so that a decision
// costs the same in a long session, and stale noise is forgotten.
const historyDepth = 40

// History is the earlier evidence that a comparison may use: the measured attempts of the
// baseline and of the variants before it, oldest first. A later variant never
// informs an earlier one, even when it finished first.
type History struct {
	baseline, recent []*sharedstate.Attempt
	// lastKept holds the attempts of the last variant in the stack, however old they are.
	lastKept []*sharedstate.Attempt
	stack    []string
}

// history gathers what the first n variants had measured before that index of the decision chain.
func (r *Rules) history(n int, stack []string, before int) History {
	gather := func(into, attempts []*sharedstate.Attempt) []*sharedstate.Attempt {
		for _, a := range attempts {
			if r.FullSize(a) && a.ClosedAt < before {
				into = append(into, a)
			}
		}
		return into
	}
	h := History{stack: stack, baseline: gather(nil, r.s.OfPurpose(events.ForBaseline))}
	for _, v := range r.s.Variants[max(0, n-historyDepth):n] {
		h.recent = gather(h.recent, r.s.OfVariant(v.Name))
	}
	if len(stack) > 0 {
		h.lastKept = gather(nil, r.s.OfVariant(stack[len(stack)-1]))
	}
	return h
}

// trials picks one side of the attempts with that purpose and stack.
func trials(attempts []*sharedstate.Attempt, purpose events.Purpose, stack []string, side events.Side) []*evidence.Trial {
	var picked []*evidence.Trial
	for _, a := range attempts {
		if request := a.Request.Data; request.Purpose == purpose && slices.Equal(request.Stack, stack) {
			picked = append(picked, a.Side(side))
		}
	}
	return picked
}

// Anchors returns the launches of the stack, starting with the baseline's or with those that proved its last KEEP.
func (h History) Anchors() []*evidence.Trial {
	first := trials(h.baseline, events.ForBaseline, h.stack, events.Anchor)
	if n := len(h.stack); n > 0 {
		first = trials(h.lastKept, events.ForPair, h.stack[:n-1], events.Candidate)
	}
	return append(first, trials(h.recent, events.ForPair, h.stack, events.Anchor)...)
}

// lastKeptScreen returns the screen of the last variant in the stack.
func (h History) lastKeptScreen() []*evidence.Trial {
	return trials(h.lastKept, events.ForScreen, h.stack[:max(len(h.stack)-1, 0)], events.Candidate)
}

// screens returns the earlier screens against the stack, which show how the host has drifted.
func (h History) screens() []*evidence.Trial {
	return trials(h.recent, events.ForScreen, h.stack, events.Candidate)
}

// Noise estimates launch noise on an axis, from each configuration that has been an anchor.
func (h History) Noise(axis grading.Axis) stats.Noise { return h.noise(axis, objectiveOf) }

// noise is Noise for any figure of the valid launches.
func (h History) noise(axis grading.Axis, figure logOf) stats.Noise {
	var stacks [][]string
	var series [][]float64
	for _, a := range slices.Concat(h.baseline, h.recent) {
		t := a.Side(events.Anchor)
		if t == nil {
			continue
		}
		reading := Read(axis, t)
		if reading.Invalid != "" {
			continue
		}
		score, ok := figure(reading)
		if !ok {
			continue
		}
		stack := a.Request.Data.Stack
		i := slices.IndexFunc(stacks, func(s []string) bool { return slices.Equal(s, stack) })
		if i < 0 {
			i, stacks, series = len(stacks), append(stacks, stack), append(series, nil)
		}
		series[i] = append(series[i], score)
	}
	return stats.EstimateNoise(series)
}

// History returns the evidence of the baseline and of the decided variants, on the current stack.
func (r *Rules) History() History {
	return r.history(len(r.s.Verdicts), r.s.Stack, math.MaxInt)
}

// BaselineLaunches returns the launches that established the baseline.
func (r *Rules) BaselineLaunches() []*evidence.Trial {
	return r.history(0, nil, math.MaxInt).Anchors()
}

package decide

import (
	"math"
	"slices"

	"gainsay/events"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// historyDepth bounds how many variants back the gate looks, so that a decision
// costs the same in a long session, and stale noise is forgotten.
const historyDepth = 40

// history is what a comparison may lean on: the measured attempts of the
// baseline and of the variants before it, oldest first. A later variant never
// informs an earlier one, even when it finished first.
type history struct {
	baseline, recent []*sharedstate.Attempt
	// latestKeep holds the attempts of the last variant in the stack, however old they are.
	latestKeep []*sharedstate.Attempt
	stack      []string
}

// history gathers what the first n variants had had admitted before a place in the decision chain.
func (d decider) history(n int, stack []string, before int) history {
	gather := func(into, attempts []*sharedstate.Attempt) []*sharedstate.Attempt {
		for _, a := range attempts {
			if d.fullSize(a) && a.ClosedAt < before {
				into = append(into, a)
			}
		}
		return into
	}
	h := history{stack: stack, baseline: gather(nil, d.s.OfPurpose(events.ForBaseline))}
	for _, v := range d.s.Variants[max(0, n-historyDepth):n] {
		h.recent = gather(h.recent, d.s.OfVariant(v.Name))
	}
	if len(stack) > 0 {
		h.latestKeep = gather(nil, d.s.OfVariant(stack[len(stack)-1]))
	}
	return h
}

// trials picks one side of the attempts with that purpose and stack.
func trials(attempts []*sharedstate.Attempt, purpose events.Purpose, stack []string, side events.Side) []*sharedstate.Trial {
	var picked []*sharedstate.Trial
	for _, a := range attempts {
		if request := a.Request.Data; request.Purpose == purpose && slices.Equal(request.Stack, stack) {
			picked = append(picked, a.Side(side))
		}
	}
	return picked
}

// anchors returns the launches of the stack. Those that established it, or proved its last KEEP, lead.
func (h history) anchors() []*sharedstate.Trial {
	first := trials(h.baseline, events.ForBaseline, h.stack, events.Anchor)
	if n := len(h.stack); n > 0 {
		first = trials(h.latestKeep, events.ForPair, h.stack[:n-1], events.Candidate)
	}
	return append(first, trials(h.recent, events.ForPair, h.stack, events.Anchor)...)
}

// latestScreen returns the screen of the last variant in the stack.
func (h history) latestScreen() []*sharedstate.Trial {
	return trials(h.latestKeep, events.ForScreen, h.stack[:max(len(h.stack)-1, 0)], events.Candidate)
}

// screens returns the earlier screens against the stack, which show how the host has drifted.
func (h history) screens() []*sharedstate.Trial {
	return trials(h.recent, events.ForScreen, h.stack, events.Candidate)
}

// noise estimates launch noise on an axis, from each configuration that has been an anchor.
func (h history) noise(axis grading.Axis) stats.Noise {
	var stacks [][]string
	var series [][]float64
	for _, a := range slices.Concat(h.baseline, h.recent) {
		t := a.Side(events.Anchor)
		if t == nil {
			continue
		}
		r, stack := read(axis, t), a.Request.Data.Stack
		if r.Invalid != "" {
			continue
		}
		i := slices.IndexFunc(stacks, func(s []string) bool { return slices.Equal(s, stack) })
		if i < 0 {
			i, stacks, series = len(stacks), append(stacks, stack), append(series, nil)
		}
		series[i] = append(series[i], r.Score)
	}
	return stats.EstimateNoise(stats.History{Anchors: series})
}

// wholeHistory is everything that the variants have had admitted.
func (d decider) wholeHistory() history {
	return d.history(len(d.s.Verdicts), d.s.Stack, math.MaxInt)
}

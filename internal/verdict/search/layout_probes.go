package search

import "gainsay/internal/verdict/layout"

// usualLayoutProbes is about how many launches it takes to settle the layout where there are many combinations.
// Five simulated sessions with ample budgets took from 23 to 39.
const usualLayoutProbes = 27

// LayoutProbes returns about how many launches it takes to settle the layout before the other levers are searched, and the most that it can take.
func (s *Space) LayoutProbes() (usual, most int) {
	if !s.VariesLayout() {
		return 0, 0
	}
	all, _ := combinations(Evidence{Space: s, Stack: make(Point, len(s.levers))}, layout.Layout{})
	others := len(all) - 1
	return min(others, usualLayoutProbes), min(others, mostLayoutProbes) * mostRepeats
}

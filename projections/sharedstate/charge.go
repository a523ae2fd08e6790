package sharedstate

import (
	"slices"
	"time"
)

type span struct{ from, to time.Time }

// charge adds a stretch of work to the disjoint spans in s.busy, so that attempts that overlap are charged once.
func (s *State) charge(work span) {
	end := len(s.busy)
	for end > 0 && s.busy[end-1].from.After(work.to) {
		end--
	}
	start := end
	for ; start > 0 && !s.busy[start-1].to.Before(work.from); start-- {
		old := s.busy[start-1]
		s.Charged -= old.to.Sub(old.from)
		if old.from.Before(work.from) {
			work.from = old.from
		}
		if old.to.After(work.to) {
			work.to = old.to
		}
	}
	s.busy = slices.Replace(s.busy, start, end, work)
	s.Charged += work.to.Sub(work.from)
}

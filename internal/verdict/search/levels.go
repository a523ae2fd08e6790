package search

import "gainsay/events"

// levelRange is a range of one lever's levels. For a numeric lever it runs from a setting to
// the end that is away from the baseline, because what holds for a value is
// likely to hold for those further out.
type levelRange struct{ lever, from, to int }

func (t levelRange) of(p Point) bool { return t.from <= p[t.lever] && p[t.lever] <= t.to }

// levelRanges returns one range for each setting.
func levelRanges(lever int, l events.Lever) []levelRange {
	all := make([]levelRange, len(l.Settings))
	for i := range all {
		switch level := i + 1; {
		case l.Below == nil:
			all[i] = levelRange{lever, level, level}
		case level <= *l.Below:
			all[i] = levelRange{lever, 1, level}
		default:
			all[i] = levelRange{lever, level, len(l.Settings)}
		}
	}
	return all
}

func allLevelRanges(levers []events.Lever) (all []levelRange) {
	for i, l := range levers {
		all = append(all, levelRanges(i, l)...)
	}
	return all
}

// steps is how far a level of a numeric lever lies above the baseline's, or below it.
func steps(l events.Lever, level int) int {
	switch {
	case level == 0:
		return 0
	case level <= *l.Below:
		return level - *l.Below - 1
	}
	return level - *l.Below
}

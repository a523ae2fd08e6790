package search

import "gainsay/events"

// trait is a range of one lever's levels. On a scale it runs from a setting to
// the end that is away from the baseline, because what holds for a value is
// likely to hold for those further out.
type trait struct{ lever, from, to int }

func (t trait) of(p Point) bool { return t.from <= p[t.lever] && p[t.lever] <= t.to }

// traits returns one trait for each setting.
func traits(lever int, l events.Lever) []trait {
	all := make([]trait, len(l.Settings))
	for i := range all {
		switch level := i + 1; {
		case l.Below == nil:
			all[i] = trait{lever, level, level}
		case level <= *l.Below:
			all[i] = trait{lever, 1, level}
		default:
			all[i] = trait{lever, level, len(l.Settings)}
		}
	}
	return all
}

func allTraits(levers []events.Lever) (all []trait) {
	for i, l := range levers {
		all = append(all, traits(i, l)...)
	}
	return all
}

// steps is how far a level of a scale lies above the baseline's, or below it.
func steps(l events.Lever, level int) int {
	switch {
	case level == 0:
		return 0
	case level <= *l.Below:
		return level - *l.Below - 1
	}
	return level - *l.Below
}

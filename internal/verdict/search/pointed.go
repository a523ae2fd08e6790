package search

import (
	"cmp"
	"slices"

	"gainsay/events"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
)

// pointed returns the best point with one more change, which the bottleneck of the fastest launch calls for. Each lever
// gets one such probe, and the models take over from there. It returns nil when none is left.
func (a *adviser) pointed(best Point) Point {
	fastest := slices.MaxFunc(a.Launches, func(p, q Launch) int { return cmp.Compare(p.Score, q.Score) })
	e, _ := engine.Get(a.Space.server.Baseline.Engine) // the plan has checked the name
	for _, flag := range e.Relieving(fastest.Bottleneck) {
		lever := slices.IndexFunc(a.Space.changes, func(settings []change) bool { return allChange(settings, flag) })
		if lever < 0 {
			continue
		}
		level := furthest(a.Space.levers[lever])
		has := func(p Point) bool { return len(p) > 0 && p[lever] == level }
		if level == 0 || slices.ContainsFunc(slices.Concat(a.Pending, a.Serving.Failed, a.Serving.Passed), has) ||
			slices.ContainsFunc(slices.Concat(a.Launches, a.Earlier.Launches), func(l Launch) bool { return has(l.Point) }) {
			continue
		}
		if o := a.option(best.with(lever, level)); a.mayProbe(o.point, o.serves) {
			return o.point
		}
	}
	return nil
}

// allChange reports whether every setting of a lever changes the flag.
func allChange(settings []change, flag string) bool {
	return len(settings) > 0 && !slices.ContainsFunc(settings, func(c change) bool {
		_, changes := c[flag]
		return !changes
	})
}

// furthest returns the level with the highest number, or the first where the settings are not numbers.
// It returns 0 if they are all below the baseline's.
func furthest(l events.Lever) int {
	if l.Below != nil && *l.Below == len(l.Settings) {
		return 0
	}
	level := 1
	for i, s := range l.Settings {
		if argv.Size(s.Label) > argv.Size(l.Settings[level-1].Label) {
			level = i + 1
		}
	}
	return level
}

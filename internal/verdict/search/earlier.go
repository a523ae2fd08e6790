package search

import (
	"math"
	"slices"

	"gainsay/events"
)

// Earlier is what an earlier session found, where that is a prior and no more. The zero value is that of a fresh start.
//
// Each lever's effect is either just what it was, or new. How many are new is learnt, so launches that contradict the earlier
// session on some levers make the search doubt it on all, and on what failed.
type Earlier struct {
	// Launches have scores that count from that session's baseline.
	Launches []Launch
	// Recipe is what it kept, unless that is nil. It is probed first.
	Recipe Point
	// Serving and Answers are outcomes that may no longer hold.
	Serving, Answers Outcomes
	// Alike says that the engine's version, the hardware, the model, the line and the workload are the same.
	Alike bool
}

// changeRate is the prior of the share of effects that have changed: a twentieth, or else a quarter and quite possibly all.
func (e Earlier) changeRate() rate {
	if e.Alike {
		return rate{yes: 0.1, no: 2}
	}
	return rate{yes: 0.6, no: 1.8}
}

// doubt is the chance that a cause of failure has come or gone, where that share of the effects on speed has changed.
func doubt(changed float64) float64 {
	const least = 0.1
	return max(math.Pow(changed, 1.5), least)
}

// showed reports whether such a point has run under the same conditions, in a launch that no other setting dragged down.
func (e Earlier) showed(such func(Point) bool) bool {
	return e.Alike && slices.ContainsFunc(e.Launches, func(l Launch) bool { return such(l.Point) && l.Score > -largeLoss })
}

// earlierRecipe returns the earlier session's recipe until it has been launched. It is not proven as it stands, since a proof
// would keep a setting that has come to do harm along with the rest, and whatever was found later would need a proof of its own.
func (a *adviser) earlierRecipe() Point {
	p := a.Earlier.Recipe
	if p == nil || slices.ContainsFunc(a.Launches, func(l Launch) bool { return slices.Equal(l.Point, p) }) || !a.mayProbe(p, a.serves(p)) {
		return nil
	}
	return p
}

// EarlierRecipe returns the settings of an earlier recipe that is the search's to try, since no variant holds it, or else nil.
func EarlierRecipe(from *events.Earlier) map[string]string {
	for _, v := range slices.Backward(from.Verdicts) {
		if v.Outcome == events.Keep && from.Recipe == nil && len(v.Settings) > 0 {
			return v.Settings
		}
	}
	return nil
}

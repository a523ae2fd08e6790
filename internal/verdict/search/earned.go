package search

import "slices"

// A proof tests its settings together, so one that does nothing would be kept on the strength of the others.
// A setting therefore has to gain enough to make up for the chance that it does nothing.
// idleCost is what such a setting is taken to cost the user, as a log ratio.
const idleCost = 0.04

// settingCost is what a setting has to gain to be worth adding to the launch line, even where its gain is certain.
func (a *adviser) settingCost() float64 { return max(a.MinGain/2, a.speed.noise/5) }

// net is what a setting is worth if it gains that much.
func (a *adviser) net(gain float64) float64 {
	if gain <= 0 {
		return gain - a.settingCost() - idleCost
	}
	return gain - a.settingCost()
}

// earned takes back, the weakest first, each change to the stack that is not expected to be worth its place.
func (a *adviser) earned(o *option) *option {
	for {
		weakest, least := o, 0.0
		for lever, level := range o.point {
			if level == a.Stack[lever] || level == 0 {
				continue
			}
			without := a.option(o.point.with(lever, a.Stack[lever]))
			// A setting that another needs in order to start has earned its place by that.
			if without.keeps.share() < 0.5*o.keeps.share() && !slices.Equal(without.point, a.Stack) {
				continue
			}
			own, worth := a.speed.contrast(o.point, without.point), 0.0
			for _, weights := range a.speed.draws {
				worth += a.net(own.under(weights))
			}
			if worth < least {
				weakest, least = without, worth
			}
		}
		if weakest == o {
			return o
		}
		o = weakest
	}
}

package rules

import "gainsay/internal/verdict/stats"

// PairsToDecide is about how many pairs in all the regression test of a launched candidate will take. It may be more than the
// candidate is allowed. It is only a forecast, and a rough one until a few pairs have shown the noise.
func (r *Rules) PairsToDecide(c *Candidate) int {
	var noise stats.Noise
	if len(c.pairs) > 0 {
		noise = c.past.Noise(c.Axis)
	} else {
		noise = r.History().Noise(r.Axis)
	}
	return SpeedTest(r.plan.Grading, r.Axis).PairsToDecide(logRatios(c.pairs), noise)
}

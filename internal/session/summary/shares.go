package summary

import (
	"fmt"
	"math"

	"gainsay/internal/verdict/decide"
)

// SharesTitle is the heading above the changes' shares of the gain.
const SharesTitle = "Estimated share of the gain"

// Share is an estimate of what one change in the recipe contributes. Only the recipe as a whole is proven.
type Share struct {
	// Change is one of the search's settings as the recipe has it, or else the name of a kept variant.
	Change string `json:"change"`
	// Variant names the KEEP that brought it.
	Variant string `json:"variant"`
	// GainPct is its own estimated gain, and SharePct its part of all the changes' gains. The intervals are of about 95 %.
	GainPct          float64    `json:"gain_pct"`
	GainIntervalPct  [2]float64 `json:"gain_interval_pct"`
	SharePct         float64    `json:"share_pct"`
	ShareIntervalPct [2]float64 `json:"share_interval_pct"`
}

// Text gives the share with its interval.
func (s Share) Text() string {
	return fmt.Sprintf("%.0f%% (%.0f to %.0f%%)", s.SharePct, s.ShareIntervalPct[0], s.ShareIntervalPct[1])
}

func (v *View) shares() []Share {
	gain := func(logRatio float64) float64 { return 100 * math.Expm1(logRatio) }
	share := func(fraction float64) float64 { return 100 * min(max(fraction, 0), 1) }
	all := []Share{}
	for _, s := range decide.Shares(&v.State) {
		all = append(all, Share{
			Change: s.Change, Variant: s.Variant,
			GainPct: gain(s.Gain), GainIntervalPct: [2]float64{gain(s.Gain - 2*s.GainSD), gain(s.Gain + 2*s.GainSD)},
			SharePct: share(s.Fraction), ShareIntervalPct: [2]float64{share(s.Fraction - 2*s.FractionSD), share(s.Fraction + 2*s.FractionSD)},
		})
	}
	return all
}

package decide

import (
	"cmp"
	"math"
	"slices"

	"gainsay/internal/verdict/rules"
	"gainsay/internal/verdict/search"
	"gainsay/projections/sharedstate"
)

// Share is what one change in the recipe is estimated to contribute. It informs the reader, and no verdict rests on it.
type Share struct {
	// Change is a setting of the search's, or else the name of a variant. Variant is the KEEP that brought it.
	Change, Variant string
	// Gain is a log ratio, and Fraction is its part of all the changes' gains. Each comes with its standard deviation.
	Gain, GainSD, Fraction, FractionSD float64
}

// Shares divides the recipe's gain among its changes, the largest first. A variant's part comes from its verdict, and that of
// each of the search's settings from the search's model of all launches. It returns nil when the parts add up to no gain.
func Shares(s *sharedstate.State) []Share {
	if len(s.Stack) == 0 || s.Plan().TestsRegression() {
		return nil
	}
	var shares []Share
	var parts []search.Part
	var undone []string
	if slices.ContainsFunc(s.Stack, func(name string) bool { v, _ := s.Variant(name); return v.Searched() }) {
		shares, parts, undone = scheduler{Rules: rules.For(s), s: s, plan: s.Plan()}.survey().searchedParts()
	}
	for i, verdict := range s.Verdicts {
		name, interval := verdict.Data.Variant, verdict.Data.GainIntervalPct
		if slices.Contains(s.Stack, name) && !s.Variants[i].Searched() && !slices.Contains(undone, name) && interval != nil {
			// A verdict's interval is wider than two standard deviations each way, so this errs towards doubt.
			variance := math.Pow((rules.LogRatio(interval[1])-rules.LogRatio(interval[0]))/4, 2)
			shares = append(shares, Share{Change: name, Variant: name})
			parts = append(parts, search.Part{Gain: rules.LogRatio(*verdict.Data.GainPct), Variance: variance, WithTotal: variance})
		}
	}
	var total search.Part
	for _, p := range parts {
		total.Gain, total.Variance = total.Gain+p.Gain, total.Variance+p.WithTotal
	}
	if total.Gain <= 0 || math.IsInf(total.Variance, 0) {
		return nil
	}
	for i, p := range parts {
		share, f := &shares[i], p.Gain/total.Gain
		share.Gain, share.GainSD = p.Gain, math.Sqrt(p.Variance)
		share.Fraction, share.FractionSD = f, math.Sqrt(max(p.Variance-2*f*p.WithTotal+f*f*total.Variance, 0))/total.Gain
	}
	slices.SortStableFunc(shares, func(a, b Share) int { return cmp.Compare(b.Gain, a.Gain) })
	return shares
}

// searchedParts returns the settings that the search has brought into the stack, with their parts of the gain.
// It also names the other kept variants of which the search has left nothing.
func (v *survey) searchedParts() (shares []Share, parts []search.Part, undone []string) {
	// from is the stack as the other variants would have left it, less what the search took back.
	from, by := make(search.Point, len(v.Stack)), make([]string, len(v.Stack))
	for i, name := range v.s.Stack {
		variant, _ := v.s.Variant(name)
		before, after := v.stacks[i], v.stacks[i+1]
		remains := before.restKey != after.restKey
		for lever, level := range after.point {
			switch {
			case level == before.point[lever] || level != v.Stack[lever]:
			case variant.Searched():
				by[lever] = name
			default:
				from[lever], remains = level, true
			}
		}
		if !remains && !variant.Searched() {
			undone = append(undone, name)
		}
	}
	for lever, part := range search.Parts(v.Evidence, from) {
		if v.Stack[lever] != from[lever] {
			shares, parts = append(shares, Share{Change: v.Space.Change(v.Stack, lever), Variant: by[lever]}), append(parts, part)
		}
	}
	return shares, parts, undone
}

package rules

import (
	"slices"

	"gainsay/events"
)

// EarlierVerdict returns the latest verdict of an earlier session on the same change as a variant of the plan, or nil.
func EarlierVerdict(plan *events.Plan, variant string) *events.EarlierVerdict {
	if plan.Earlier == nil {
		return nil
	}
	for i, v := range slices.Backward(plan.Earlier.Verdicts) {
		if v.Variant != nil && *v.Variant == variant {
			return &plan.Earlier.Verdicts[i]
		}
	}
	return nil
}

// skipForEarlier says why an earlier session makes it needless to launch the candidate, or is empty.
// It can only spare launches: nothing is kept on what another session measured.
func (c *Candidate) skipForEarlier() events.Reason {
	found, stack := EarlierVerdict(c.plan, c.Variant.Name), c.Stack.Names
	if found == nil {
		return ""
	}
	recipe := c.plan.Earlier.Recipe
	onRecipe := recipe != nil && slices.Contains(stack, *recipe)
	// What the earlier session never tried may have removed the cause, as by freeing memory.
	isNew := func(name string) bool { return !c.plan.Earlier.IsRecipe(name) && EarlierVerdict(c.plan, name) == nil }
	switch {
	case found.InRecipe && onRecipe:
		return events.InRecipe
	case found.Settled && !found.Stale && (onRecipe || !found.OnRecipe) && !slices.ContainsFunc(stack, isNew) && c.s.LikeEarlier():
		return events.SettledEarlier
	}
	return ""
}

// LacksPairs reports whether a verdict's test ended before it could tell, so that more pairs might settle it.
func LacksPairs(v *events.VerdictReached) bool {
	return v.Reason == events.GainUnproven || v.Reason == events.GuardUnproven
}

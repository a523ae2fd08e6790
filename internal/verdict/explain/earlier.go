package explain

import (
	"fmt"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/verdict/rules"
)

// skippedForEarlier says what an earlier session found of a variant that was not launched again.
func (v verdict) skippedForEarlier() string {
	found := rules.EarlierVerdict(v.plan, v.Variant)
	switch {
	case found == nil:
		return ""
	case v.Reason == events.InRecipe:
		return "It went into the earlier recipe, which has been proven again."
	}
	result := fmt.Sprintf("%s (%s)", found.Outcome, found.Reason)
	if found.GainPct != nil {
		result = fmt.Sprintf("%s (%s, %s)", found.Outcome, found.Reason, wording.Gain(found.GainPct))
	}
	return fmt.Sprintf("An earlier session found %s with the same line, engine version, hardware and model, so it was not launched again.", result)
}

// goOn tells how to give an unproven variant more pairs. It is empty for any other verdict.
func (v verdict) goOn() string {
	if !rules.LacksPairs(&v.VerdictReached) || v.plan.Rerun != nil || v.c.Variant.Origin() == events.FromProbe {
		return ""
	}
	return " To give it more pairs: " + recipe.Shell([]string{"gainsay", "run", "--from", v.plan.Name}, nil, nil)
}

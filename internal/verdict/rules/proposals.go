package rules

import (
	"cmp"
	"fmt"

	"gainsay/events"
	"gainsay/internal/launch/recipe"
	"gainsay/projections/sharedstate"
)

// QueueProposal returns the events that add the variants of the oldest proposal to the session, in one batch.
func (r *Rules) QueueProposal() []events.Draft {
	s := r.s
	for _, p := range s.Proposals {
		if len(p.Data.Variants) == 0 || len(p.Data.Variants) > events.MaxProposed || s.Plan().Workload == nil || s.Plan().Rerun != nil {
			continue
		}
		var drafts []events.Draft
		taken := map[string]bool{}
		for _, v := range p.Data.Variants {
			// Two proposals that were made at the same time may use the same name.
			for n, name := 2, v.Name; taken[v.Name] || s.HasVariant(v.Name); n++ {
				v.Name = fmt.Sprintf("%s-%d", name, n)
			}
			taken[v.Name] = true
			drafts = append(drafts, draft(&events.VariantQueued{Variant: v, Origin: events.FromProposal}, p.Ref)...)
		}
		return drafts
	}
	return nil
}

// refuseProposal says why a proposed variant may not be launched. Version 1 of the rules launched any.
func (r *Rules) refuseProposal(v sharedstate.Variant, stack events.Launch) error {
	if v.Origin() != events.FromProposal || r.s.Rules < 2 {
		return nil
	}
	return cmp.Or(recipe.CheckProposal(r.plan, v.Variant), recipe.CheckServesAll(r.plan, stack, v.Variant))
}

// AwaitsProposals reports whether the session stays open for proposals although it has no variant left to try.
// When the search has asked for another cycle, that cycle comes first.
func (r *Rules) AwaitsProposals() bool {
	pause := r.s.SearchPause.Data
	return r.plan.AwaitProposals && !r.s.WindDown.Known() && (pause == nil || pause.StopReason != nil)
}

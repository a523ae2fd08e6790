package decide

import (
	"fmt"

	"gainsay/events"
	"gainsay/projections/sharedstate"
)

// queueProposal takes on the variants of the oldest proposal, in one batch.
func queueProposal(s *sharedstate.State) []events.Draft {
	for _, p := range s.Proposals {
		if len(p.Data.Variants) == 0 || len(p.Data.Variants) > events.MaxProposed || s.Plan().Workload == nil || s.Plan().Rerun != nil {
			continue
		}
		var drafts []events.Draft
		taken := map[string]bool{}
		for _, v := range p.Data.Variants {
			// Two proposals can race for a name.
			for n, name := 2, v.Name; taken[v.Name] || s.Takes(v.Name); n++ {
				v.Name = fmt.Sprintf("%s-%d", name, n)
			}
			taken[v.Name] = true
			drafts = append(drafts, draft(&events.VariantQueued{Variant: v, Origin: events.FromProposal}, p.Ref)...)
		}
		return drafts
	}
	return nil
}

// awaitProposals holds a session open until it is stopped, or could not pay for another proof.
func (d decider) awaitProposals() step {
	switch pause := d.s.SearchPause.Data; {
	case !d.plan.AwaitProposals || d.s.WindDown.Known() || pause != nil && pause.StopReason == nil:
		return done
	case !d.spare().fits(cheapestProof, d.asksQuestions()):
		return windDown()
	}
	return step{}
}

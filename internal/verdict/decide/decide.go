// Package decide chooses the gate's next events: which attempts to request, how to spend the budget, and what the search tries.
//
// [Decide] is a pure function of a session's state. It reads no clock, file or variable, and keeps nothing
// between calls. Each step is worked out again from the log, which is why a resume needs no code of its own.
//
// What the evidence proves is package rules' business. The choices made here are recorded, and verify holds
// them to invariants without making them again. So they may change without a new version of the rules.
package decide

import (
	"time"

	"gainsay/events"
	"gainsay/internal/verdict/rules"
	"gainsay/projections/sharedstate"
)

// Decide returns the next events of the decision chain, to be appended together,
// or none when the gate has to wait. Call it again once they are folded in.
func Decide(s *sharedstate.State) []events.Draft {
	if !s.Started.Known() || s.Ended.Known() {
		return nil
	}
	if s.Rules < events.RulesVersion {
		return draft(&events.RulesAdopted{Rules: events.RulesVersion}, s.Started.Ref)
	}
	d := schedulerOf(s)
	for _, step := range []func() []events.Draft{d.observe, d.conclude, d.schedule, d.search} {
		if drafts := step(); len(drafts) > 0 {
			return drafts
		}
	}
	return nil
}

type scheduler struct {
	*rules.Rules
	s    *sharedstate.State
	plan *events.Plan
	// candidateLaunch is how long the variant under test takes to launch. After a KEEP the validation would pay that too.
	candidateLaunch time.Duration
	// candidateRequests is how many requests of the fidelity check it has to answer next.
	candidateRequests int
	// assumedLaunch stands in for the time of a launch in the forecast of a plan that has not run.
	assumedLaunch time.Duration
}

func schedulerOf(s *sharedstate.State) scheduler {
	return scheduler{Rules: rules.For(s), s: s, plan: s.Plan()}
}

// conclude records what the evidence proves, and first revokes the attempts that no longer matter.
func (d scheduler) conclude() []events.Draft {
	conclusion := d.Conclusion()
	return append(d.revoke(d.Superseded(conclusion)), conclusion...)
}

// schedule asks for the evidence that the session's current phase lacks.
func (d scheduler) schedule() []events.Draft {
	switch {
	case !d.s.Baseline.Known():
		return d.baseline()
	case d.plan.Rerun != nil && !d.s.ValidationPlan.Known():
		return d.planValidation()
	case len(d.s.Pending()) > 0:
		return d.variants()
	case d.s.Searching():
		return nil
	case d.AwaitsProposals():
		if !d.spare().fits(cheapestProof, d.plan.AsksServer()) {
			return windDown()
		}
		return nil
	}
	if v := d.Validation(); v != nil {
		return d.validate(v)
	}
	if replicas := d.Replicas(); replicas != nil {
		return d.sideBySide(replicas)
	}
	return d.sweep(d.Sweep())
}

func draft(data events.Payload, causes ...events.Ref) []events.Draft {
	return []events.Draft{{Data: data, Causes: causes}}
}

package verify

import (
	"slices"

	"gainsay/events"
	"gainsay/internal/verdict/decide"
	"gainsay/projections/sharedstate"
)

// checkDecision runs before the decision is folded in.
func (v *verifier) checkDecision(e *events.Event) {
	v.lastDecision = v.report.Events
	if v.state.Ended.Known() {
		v.disagree(e, "the session had ended")
		return
	}
	if queued, ok := e.Data.(*events.VariantQueued); ok && queued.Origin == events.FromProposal {
		if len(v.due) == 0 {
			v.due = decide.Queues(&v.state)
		}
	} else if !decide.Derived(e.Data) {
		v.checkObservation(e)
		return
	} else if len(v.due) == 0 {
		v.due = decide.Next(&v.state)
	}
	if len(v.due) == 0 {
		v.disagree(e, "the rules give no decision here")
		return
	}
	want := v.due[0]
	v.due = v.due[1:]
	if revoked, ok := e.Data.(*events.AttemptRevoked); ok {
		if due, ok := want.Data.(*events.AttemptRevoked); ok {
			due.Head = revoked.Head // how far the gate had read, which the fold checks
		}
	}
	if wantType := events.TypeOf(want.Data).Name; wantType != e.Type {
		v.disagree(e, "the rules give a %s here", wantType)
	} else if diff := difference(e.Data, want.Data); diff != "" {
		v.disagree(e, "it does not follow from the evidence: %s", diff)
	} else if !slices.Equal(e.Causes, want.Causes) {
		v.disagree(e, "it does not cite the evidence that it follows from")
	} else {
		v.report.Decisions++
		if _, ok := e.Data.(*events.VerdictReached); ok {
			v.report.Verdicts++
		}
		return
	}
	v.due = nil
}

// checkObservation checks what it can of a decision that takes note of something outside the decision chain.
func (v *verifier) checkObservation(e *events.Event) {
	if len(v.due) > 0 {
		v.disagree(e, "the rules give a %s here", events.TypeOf(v.due[0].Data).Name)
		v.due = nil
	}
	switch data := e.Data.(type) {
	case *events.AttemptRevoked:
		v.trust("Attempts revoked for silence, on the word of the gate's clock")
	case *events.VariantQueued, *events.SearchPaused:
		v.trust("Choices of the search, checked against its space and otherwise taken as recorded")
		if why := decide.Oversteps(&v.state, data); why != "" {
			v.disagree(e, "%s", why)
		}
	case *events.WindDownStarted:
		if !v.state.Stop.Known() {
			v.disagree(e, "nobody had asked for a stop")
		}
	case *events.HardwarePinned:
		if !slices.ContainsFunc(v.state.Unsettled, func(a *sharedstate.Attempt) bool {
			return a.Claim.Known() && a.Claim.Data.Hardware == data.Hardware
		}) {
			v.disagree(e, "no open attempt was claimed on that hardware")
		}
	}
}

package decide

import (
	"fmt"
	"slices"

	"gainsay/events"
	"gainsay/projections/sharedstate"
)

// observe brings into the decision chain what the other chains have said.
func observe(s *sharedstate.State) []events.Draft {
	var drafts []events.Draft
	if s.Stop.Known() && !stopped(s) && !newDecider(s, s.Plan()).finishingSearch() {
		drafts = draft(&events.WindDownStarted{StopReason: stopRequested}, s.Stop.Ref)
	}
	drafts = append(drafts, queueProposal(s)...)
	for _, a := range s.Unsettled {
		id := a.Request.Data.Attempt
		if movesPin(s, a) {
			drafts = append(drafts, draft(&events.HardwarePinned{Hardware: a.Claim.Data.Hardware}, a.Claim.Ref)...)
		}
		switch {
		case a.Closed() && a.Scored.Known():
			drafts = append(drafts, draft(&events.EvidenceAdmitted{Attempt: id, Writer: events.Scorer, Head: a.Scored.Ref}, a.Scored.Ref)...)
		case !a.Closed() && a.Ended.Known():
			drafts = append(drafts, draft(&events.EvidenceAdmitted{Attempt: id, Writer: events.Launcher, Head: a.Ended.Ref}, a.Ended.Ref)...)
		}
	}
	return drafts
}

// movesPin reports whether an attempt that any host could take is running on other hardware than the session is pinned to.
func movesPin(s *sharedstate.State, a *sharedstate.Attempt) bool {
	if a.Request.Data.Hardware != nil || !a.Claim.Known() || a.Closed() {
		return false
	}
	return !s.Hardware.Known() || s.Hardware.Data.Hardware != a.Claim.Data.Hardware
}

// Revoke returns the event that takes an open attempt back.
func Revoke(a *sharedstate.Attempt, reason string) events.Draft {
	revoked := &events.AttemptRevoked{Attempt: a.Request.Data.Attempt, Reason: reason}
	if a.Claim.Known() {
		revoked.Head = new(a.Head)
	}
	return events.Draft{Data: revoked, Causes: []events.Ref{a.Request.Ref}}
}

// revoke takes back those of the attempts that are open.
func (d decider) revoke(attempts []*sharedstate.Attempt) []events.Draft {
	reason := events.RevokedAsSurplus
	if d.stopped() {
		reason = events.RevokedByStop
	}
	var drafts []events.Draft
	for _, a := range attempts {
		if !a.Closed() {
			drafts = append(drafts, Revoke(a, reason))
		}
	}
	return drafts
}

// maxWidth keeps one decision within one atomic batch of the log.
const maxWidth = 256

// pinned reports whether new attempts are tied to one kind of hardware. The first
// claim pins it. If that host fails before it has given any evidence, the pin
// lapses, so that one broken machine of a rare kind cannot strand the session.
func (d decider) pinned() bool {
	evident := func(a *sharedstate.Attempt) bool { return a.Measured() || len(a.Grades) > 0 }
	return d.s.Hardware.Known() && (len(d.s.HostFaults) == 0 || slices.ContainsFunc(d.s.OfPurpose(events.ForBaseline), evident))
}

// width is how many attempts the session may have open. It is one until the hardware is pinned.
func (d decider) width() int {
	if !d.s.Capacity.Known() || !d.pinned() {
		return 1
	}
	return min(max(d.s.Capacity.Data.Slots, 1), maxWidth)
}

// free is how many more attempts may be opened now.
func (d decider) free() int {
	free := d.width()
	for _, a := range d.s.Unsettled {
		// A revoked attempt's answers may yet count, and settle which hardware the session is on.
		if a.Revoked == nil || !d.pinned() {
			free--
		}
	}
	return max(free, 0)
}

// grant turns as many wants into requests as there is room for.
func (d decider) grant(wants []*events.TrialRequested) []events.Draft {
	var drafts []events.Draft
	for i, request := range wants[:min(len(wants), d.free())] {
		request.Attempt = fmt.Sprintf("a%04d", len(d.s.Attempts)+i+1)
		if d.pinned() {
			request.Hardware = &d.s.Hardware.Data.Hardware
		}
		drafts = append(drafts, draft(request, d.s.Started.Ref)...)
	}
	return drafts
}

// split parts attempts into those that are settled and those that are not.
func split(attempts []*sharedstate.Attempt) (settled, open []*sharedstate.Attempt) {
	for _, a := range attempts {
		if a.Settled() {
			settled = append(settled, a)
		} else {
			open = append(open, a)
		}
	}
	return settled, open
}

// beingAnswered reports whether one of the attempts asks questions of that sitting.
func beingAnswered(open []*sharedstate.Attempt, sitting int) bool {
	for _, a := range open {
		if t := a.Asking(); t != nil && t.Questions.Sitting == sitting {
			return true
		}
	}
	return false
}

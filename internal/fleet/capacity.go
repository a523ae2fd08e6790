package fleet

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"gainsay/events"
	"gainsay/projections/sharedstate"
)

// Capacity counts the attempts of a plan's baseline that the fleet could run at once.
func (s *Status) Capacity(plan *events.Plan, hardware *string) int {
	need, digest, total := NeedOf(plan, hardware), sync.OnceValue(func() string { return Digest(plan) }), 0
	for _, l := range s.Launchers {
		if l.obstacle(digest) != "" {
			continue
		}
		places := slices.DeleteFunc(need.Places(l.Slots), func(place []int) bool {
			return slices.ContainsFunc(place, func(i int) bool { return l.Slots[i].Aside != nil })
		})
		if need.Exclusive {
			places = places[:min(len(places), 1)]
		}
		total += len(places)
	}
	if plan.Server.URL != nil {
		return min(total, 1) // There is one server, however many hosts can reach it.
	}
	return total
}

// MostGPUs is the most GPUs that one launcher could give to a launch of the plan.
func (s *Status) MostGPUs(plan *events.Plan, hardware *string) (most int) {
	need, digest := NeedOf(plan, hardware), sync.OnceValue(func() string { return Digest(plan) })
	for _, l := range s.Launchers {
		if l.obstacle(digest) == "" {
			most = max(most, need.mostGPUs(slices.DeleteFunc(slices.Clone(l.Slots), func(s Slot) bool { return s.Aside != nil })))
		}
	}
	return most
}

func (l Launcher) obstacle(digest func() string) string {
	if l.Draining {
		return l.Host + " is drained"
	}
	if l.Aside != nil && l.Aside.Session == nil {
		return l.Host + " is set aside: " + l.Aside.Reason
	}
	for _, r := range l.Refusals {
		if r.Plan == digest() {
			return l.Host + " refuses it: " + r.Reason
		}
	}
	return ""
}

// Obstacle says why no slot can run a plan, and is empty if one can.
func (s *Status) Obstacle(plan *events.Plan, hardware *string) string {
	if len(s.Launchers) == 0 {
		return "no launcher is running"
	}
	if s.Capacity(plan, hardware) > 0 {
		return ""
	}
	need := NeedOf(plan, hardware)
	var hosts [][]Slot
	for _, l := range s.Launchers {
		hosts = append(hosts, l.Slots)
		if len(need.Places(l.Slots)) == 0 {
			continue
		}
		if obstacle := l.obstacle(func() string { return Digest(plan) }); obstacle != "" {
			return obstacle
		}
		return fmt.Sprintf("the slots of %s that fit are set aside", l.Host)
	}
	return need.Misfit(hosts...)
}

// patience is how long a step of the fleet may take before the session counts as waiting for it.
const patience = 4 * time.Second

// HoldUp explains why the fleet is not making progress on a session, or returns "" if no reason is known.
func (s *Status) HoldUp(session *sharedstate.State, now time.Time) string {
	for _, p := range s.Parked {
		if p.Session == session.Session {
			return fmt.Sprintf("the %s has parked the session: %s", p.Service, p.Reason)
		}
	}
	busy := false
	for _, l := range s.Launchers {
		for _, slot := range l.Slots {
			if slot.Trial != nil && slot.Trial.Session == session.Session {
				return ""
			}
			busy = busy || slot.Trial != nil
		}
	}
	var hardware *string
	open := session.Open()
	if open != nil {
		hardware = open.Request.Data.Hardware
	}
	switch obstacle := s.Obstacle(session.Plan(), hardware); {
	case obstacle != "":
		return obstacle
	case session.LastDecision == nil && now.Sub(session.Started.Time) > patience:
		return "no gate has taken the session up; is 'gainsay serve gate' running?"
	case open == nil:
	case busy && !open.Claim.Known() && now.Sub(open.Request.Time) > patience:
		return "the slots that fit it are busy with other sessions"
	case !open.Closed() && open.Ended.Known() && now.Sub(open.Ended.Time) > 4*patience:
		return "no gate has read its last launch; is 'gainsay serve gate' running?"
	}
	return ""
}

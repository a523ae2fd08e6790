package launcher

import (
	"cmp"
	"slices"
	"time"

	"gainsay/events/delivery"
	"gainsay/internal/fleet"
)

// booking is a request together with the slots that it has been given.
type booking struct {
	request *request
	// slots is where it runs. blocked is the same, or every slot for an exclusive attempt.
	slots, blocked []*slot
}

// candidate is a session with requests that this launcher could run now.
type candidate struct {
	session *sessionQueue
	running int
	waiting []*request
}

// pick gives free slots to requests. It must be called with the queue's lock held.
//
// The next slot goes to the owner with the fewest attempts running in the fleet, and then to
// that owner's session with the fewest. Ties go to whoever has waited longest for a claim.
// Every launcher sees the same claims, so they share slots fairly without a coordinator.
func (l *launcher) pick(now time.Time) (bookings []booking) {
	q := l.queue
	// A member claims nothing before it knows whether it is drained.
	inService := !q.drained && !q.terminating && (l.Member == nil || q.drainKnown)
	if !inService || !slices.ContainsFunc(l.slots, func(s *slot) bool { return s.running == nil }) {
		return nil
	}
	candidates, byOwner := l.candidates(now)
	reserved := map[*slot]bool{}
	for len(candidates) > 0 {
		c := slices.MinFunc(candidates, func(x, y *candidate) int {
			xo, yo := x.session.started.Owner, y.session.started.Owner
			return cmp.Or(cmp.Compare(byOwner[xo], byOwner[yo]), cmp.Compare(q.ownerLastClaim[xo], q.ownerLastClaim[yo]),
				cmp.Compare(x.running, y.running), cmp.Compare(x.session.lastClaim, y.session.lastClaim), x.waiting[0].time.Compare(y.waiting[0].time))
		})
		next, free := l.bestPlace(c.waiting[0], reserved, now)
		if free {
			l.book(next, now)
			bookings = append(bookings, next)
			c.running, c.waiting = c.running+1, c.waiting[1:]
			byOwner[c.session.started.Owner]++
		} else {
			// Reserve the slots, or a stream of small attempts would starve one that needs several.
			for _, s := range next.blocked {
				reserved[s] = true
			}
		}
		if !free || len(c.waiting) == 0 {
			candidates = slices.DeleteFunc(candidates, func(other *candidate) bool { return other == c })
		}
	}
	return bookings
}

func (l *launcher) candidates(now time.Time) (all []*candidate, byOwner map[string]int) {
	byOwner = map[string]int{}
	for _, s := range l.queue.live {
		c := &candidate{session: s}
		for _, r := range s.requests {
			if s.claimed[r.Attempt] {
				c.running++
			} else if len(r.places) > 0 && r.open.Err() == nil {
				c.waiting = append(c.waiting, r)
			}
		}
		byOwner[s.started.Owner] += c.running
		if len(c.waiting) > 0 && (s.planChecked || l.Member == nil) && !s.refused(now) && !l.queue.failures.excludes(s.id, now) {
			all = append(all, c)
		}
	}
	return all, byOwner
}

// bestPlace returns the first set of slots for a request that is free, or else the one with the fewest busy slots.
func (l *launcher) bestPlace(r *request, reserved map[*slot]bool, now time.Time) (best booking, free bool) {
	fewest := len(l.slots) + 1
	for _, indexes := range r.places {
		option := booking{request: r}
		for _, i := range indexes {
			option.slots = append(option.slots, l.slots[i])
		}
		if slices.ContainsFunc(option.slots, func(s *slot) bool { return s.failures.excludes(r.session.id, now) }) {
			continue
		}
		option.blocked = option.slots
		if r.session.started.Plan.Server.Requires.Exclusive {
			option.blocked = l.slots
		}
		busy := 0
		for _, s := range option.blocked {
			if s.running != nil || reserved[s] {
				busy++
			}
		}
		if busy == 0 {
			return option, true
		} else if busy < fewest {
			best, fewest = option, busy
		}
	}
	return best, false
}

func (l *launcher) book(b booking, now time.Time) {
	r, started := b.request, b.request.session.started
	running := &fleet.Assignment{
		Session: r.session.id, Name: started.Plan.Name, Owner: started.Owner,
		Attempt: r.Attempt, Purpose: r.Purpose, Variant: r.Variant, Since: now.UTC(),
	}
	for _, s := range b.blocked {
		s.running = running
	}
	l.queue.markClaimed(r.session, r.Attempt)
	delivery.Signal(l.queue.announce)
}

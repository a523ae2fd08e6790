package launcher

import (
	"cmp"
	"slices"
	"time"

	"gainsay/internal/fleet"
)

// booking is a request together with the slots that it has been given.
type booking struct {
	*request
	// place is where it runs, and taken all that it keeps from others.
	place, taken []*slot
}

// contender is a session that has a request for this launcher.
type contender struct {
	*session
	running int
	waiting []*request
}

// pick gives free slots to requests, and needs the board's lock.
//
// The next slot goes to the owner with the fewest attempts running anywhere, and
// then to that owner's session with the fewest; among equals, to whoever has gone
// longest without. Every launcher sees the same claims, so they agree unled.
func (l *launcher) pick(now time.Time) (bookings []booking) {
	b := l.board
	// A member claims nothing before it knows whether it is drained.
	inService := !b.drained && !b.leaving && (l.Member == nil || b.heard)
	if !inService || !slices.ContainsFunc(l.slots, func(s *slot) bool { return s.trial == nil }) {
		return nil
	}
	contenders, byOwner := l.contenders(now)
	reserved := map[*slot]bool{}
	for len(contenders) > 0 {
		c := slices.MinFunc(contenders, func(x, y *contender) int {
			xo, yo := x.started.Owner, y.started.Owner
			return cmp.Or(cmp.Compare(byOwner[xo], byOwner[yo]), cmp.Compare(b.ownerTurn[xo], b.ownerTurn[yo]),
				cmp.Compare(x.running, y.running), cmp.Compare(x.turn, y.turn), x.waiting[0].time.Compare(y.waiting[0].time))
		})
		next, free := l.nearest(c.waiting[0], reserved, now)
		if free {
			l.book(next, now)
			bookings = append(bookings, next)
			c.running, c.waiting = c.running+1, c.waiting[1:]
			byOwner[c.started.Owner]++
		} else {
			// Or a stream of narrow attempts would keep a wide one out for ever.
			for _, s := range next.taken {
				reserved[s] = true
			}
		}
		if !free || len(c.waiting) == 0 {
			contenders = slices.DeleteFunc(contenders, func(other *contender) bool { return other == c })
		}
	}
	return bookings
}

func (l *launcher) contenders(now time.Time) (all []*contender, byOwner map[string]int) {
	byOwner = map[string]int{}
	for _, s := range l.board.live {
		c := &contender{session: s}
		for _, r := range s.queue {
			if s.claimed[r.Attempt] {
				c.running++
			} else if len(r.places) > 0 && r.open.Err() == nil {
				c.waiting = append(c.waiting, r)
			}
		}
		byOwner[s.started.Owner] += c.running
		if len(c.waiting) > 0 && (s.vetted || l.Member == nil) && !s.refused(now) && !l.board.strikes.bars(s.id, now) {
			all = append(all, c)
		}
	}
	return all, byOwner
}

// nearest returns the first free place for a request, or else the one that lacks the fewest slots.
func (l *launcher) nearest(r *request, reserved map[*slot]bool, now time.Time) (best booking, free bool) {
	fewest := len(l.slots) + 1
	for _, indexes := range r.places {
		option := booking{request: r}
		for _, i := range indexes {
			option.place = append(option.place, l.slots[i])
		}
		if slices.ContainsFunc(option.place, func(s *slot) bool { return s.strikes.bars(r.session.id, now) }) {
			continue
		}
		option.taken = option.place
		if r.session.started.Plan.Server.Requires.Exclusive {
			option.taken = l.slots
		}
		lacks := 0
		for _, s := range option.taken {
			if s.trial != nil || reserved[s] {
				lacks++
			}
		}
		if lacks == 0 {
			return option, true
		} else if lacks < fewest {
			best, fewest = option, lacks
		}
	}
	return best, false
}

func (l *launcher) book(b booking, now time.Time) {
	started := b.session.started
	trial := &fleet.Trial{
		Session: b.session.id, Name: started.Plan.Name, Owner: started.Owner,
		Attempt: b.Attempt, Purpose: b.Purpose, Variant: b.Variant, Since: now.UTC(),
	}
	for _, s := range b.taken {
		s.trial = trial
	}
	l.board.take(b.session, b.Attempt)
	signal(l.board.news)
}

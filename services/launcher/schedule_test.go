package launcher

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gainsay/events"
)

func emptyHost(slots int) *launcher {
	l := &launcher{queue: newQueue()}
	for i := range slots {
		l.slots = append(l.slots, &slot{index: i})
	}
	return l
}

// want posts requests of these ranks, each for that many slots.
func (l *launcher) want(owner, id string, width int, ranks ...int) {
	s := l.queue.session(id)
	s.started = &events.SessionStarted{Owner: owner}
	var indexes []int
	for i := range l.slots {
		indexes = append(indexes, i)
	}
	for _, rank := range ranks {
		l.queue.post(s, []*request{{
			TrialRequested: &events.TrialRequested{Attempt: fmt.Sprint(rank), Rank: rank},
			session:        s, open: context.Background(), time: time.Unix(int64(len(l.queue.sessions)), 0),
			places: slices.Collect(slices.Chunk(indexes, width)),
		}}, false)
	}
}

func (l *launcher) picks(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, b := range l.pick(time.Now()) {
		got = append(got, fmt.Sprintf("%s/%s on %d", b.request.session.id, b.request.Attempt, b.slots[0].index))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
}

func TestSlotsGoToOwnersThenSessionsThenRanks(t *testing.T) {
	l := emptyHost(6)
	l.want("a", "a1", 1, 3, 2, 1)
	l.want("a", "a2", 1, 1, 2, 3)
	l.want("b", "b1", 1, 1, 2, 3, 4)
	l.picks(t, "a1/1 on 0", "b1/1 on 1", "a2/1 on 2", "b1/2 on 3", "a1/2 on 4", "b1/3 on 5")
}

func TestWhatAnOwnerRunsOnOtherHostsCounts(t *testing.T) {
	l := emptyHost(2)
	l.want("a", "a1", 1, 1, 2, 3, 4)
	l.want("b", "b1", 1, 1, 2, 3)
	l.queue.noteClaim(events.Attempt("a1", "1"))
	l.queue.noteClaim(events.Attempt("a1", "2"))
	l.picks(t, "b1/1 on 0", "b1/2 on 1")
}

func TestAWideAttemptHoldsBackOnlyTheSlotsThatItNeeds(t *testing.T) {
	l := emptyHost(4)
	l.want("a", "narrow", 1, 1, 2, 3, 4, 5, 6)
	l.picks(t, "narrow/1 on 0", "narrow/2 on 1", "narrow/3 on 2", "narrow/4 on 3")
	l.want("b", "wide", 2, 1)
	l.slots[0].running, l.slots[3].running = nil, nil
	l.picks(t, "narrow/5 on 3")
	l.slots[1].running = nil
	l.picks(t, "wide/1 on 0")
}

func TestAnExclusiveAttemptWaitsUntilEverySlotIsFree(t *testing.T) {
	l := emptyHost(2)
	l.want("a", "shared", 1, 1)
	l.picks(t, "shared/1 on 0")
	l.want("b", "exclusive", 1, 1)
	l.queue.session("exclusive").started.Plan.Server.Requires.Exclusive = true
	l.picks(t)
	l.slots[0].running = nil
	l.picks(t, "exclusive/1 on 0")
}

func TestAHostIsSetAsideForOneSessionUntilAnotherFailsToo(t *testing.T) {
	var s failureStreak
	now, failure, one := time.Now(), &events.Failure{Cause: events.HostError}, new("one")
	for range maxFailures {
		s.add(one, failure, now)
	}
	if !s.excludes("one", now) {
		t.Error("the failing session is not excluded")
	}
	if s.excludes("two", now) {
		t.Error("a session that has not failed is excluded")
	}
	if s.excludes("one", now.Add(firstSetAside+time.Second)) {
		t.Errorf("the failing session is still excluded after %s", firstSetAside)
	}
	if s.add(new("two"), failure, now); !s.excludes("three", now.Add(firstSetAside+time.Second)) {
		t.Errorf("after a second session failed: got %+v, want every session excluded, and for longer", s.aside)
	}
}

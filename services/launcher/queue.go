package launcher

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"gainsay/events"
	"gainsay/events/delivery"
	"gainsay/events/eventlog"
)

// request is a trial.requested event that the gate has not yet closed.
type request struct {
	*events.TrialRequested
	ref     events.Ref
	time    time.Time
	session *sessionQueue
	data    *sessionCache
	// open ends when the gate admits or revokes the attempt, or ends the session.
	open  context.Context
	close context.CancelFunc
	// places lists the sets of this launcher's slots that could run it. It is set before the request is queued.
	places [][]int
}

func (r *request) chain() events.Chain { return events.Attempt(r.session.id, r.Attempt) }

func (r *request) launches() (all []events.Launch) {
	for _, t := range r.Trials {
		all = append(all, t.Launch)
	}
	return all
}

// sessionQueue holds one session's open requests, as read from the gate's decisions.
type sessionQueue struct {
	id string

	// reading guards the fields from here to the next blank line.
	reading   sync.Mutex
	decisions *eventlog.Reader
	open      map[string]*request
	// fresh holds the requests that have been read but not yet queued.
	fresh []*request
	// caughtUp says that the decisions from before this launcher started have been read.
	caughtUp, ended bool
	data            *sessionCache
	// started is set before the first request is queued.
	started *events.SessionStarted

	// queue.mu guards the rest. requests holds the open ones, in order of rank.
	requests []*request
	// claimed holds the attempts that any launcher is known to have taken.
	claimed map[string]bool
	// lastClaim is the value of queue.claims when one of them was last claimed.
	lastClaim uint64
	// planChecked says that the whole plan can run here. refusal, if set, says why something cannot.
	planChecked bool
	refusal     *refusal
}

// refusal stops this launcher from claiming a session's attempts for a while.
type refusal struct {
	reason, plan string
	until        time.Time
	// byPlanCheck says that it came from checkPlan, and is lifted when that passes. Any other is lifted by the next claim.
	byPlanCheck bool
}

// queue holds the open requests of every session, and the rest of the state that decides which runs next.
type queue struct {
	// changed wakes the dispatcher, and announce has the launcher's bulletin posted again.
	changed, announce chan struct{}

	mu       sync.Mutex
	sessions map[string]*sessionQueue
	// live holds the sessions that have open requests.
	live map[string]*sessionQueue
	// claims counts the claims seen so far, and ownerLastClaim holds its value at each owner's latest.
	claims         uint64
	ownerLastClaim map[string]uint64
	// drained is set by an operator's `fleet drain`, and terminating by SIGTERM.
	drained, terminating bool
	// drainKnown says that drained has been read at least once.
	drainKnown bool
	failures   failureStreak
}

func newQueue() *queue {
	return &queue{
		changed: make(chan struct{}, 1), announce: make(chan struct{}, 1),
		sessions: map[string]*sessionQueue{}, live: map[string]*sessionQueue{}, ownerLastClaim: map[string]uint64{},
	}
}

// update makes a change under the lock, and wakes the dispatcher and the announcer.
func (q *queue) update(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	delivery.Signal(q.changed)
	delivery.Signal(q.announce)
}

func (q *queue) session(id string) *sessionQueue {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.sessions[id] == nil {
		q.sessions[id] = &sessionQueue{id: id, claimed: map[string]bool{}}
	}
	return q.sessions[id]
}

// noteClaim notes any launcher's claim, possibly before its request has been read.
// Missing one is harmless, because a job checks the log before it claims.
func (q *queue) noteClaim(chain events.Chain) {
	s := q.session(chain.Session)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.markClaimed(s, chain.Name)
	delivery.Signal(q.changed)
}

// markClaimed must be called with the lock held.
func (q *queue) markClaimed(s *sessionQueue, attempt string) {
	if s.claimed[attempt] {
		return
	}
	q.claims++
	s.claimed[attempt], s.lastClaim = true, q.claims
	if q.live[s.id] != nil {
		q.ownerLastClaim[s.started.Owner] = q.claims
	}
}

// post adds fresh requests to a session's queue, and drops those that have been closed.
func (q *queue) post(s *sessionQueue, fresh []*request, ended bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	s.requests = slices.DeleteFunc(append(s.requests, fresh...), func(r *request) bool {
		if r.open.Err() == nil {
			return false
		}
		delete(s.claimed, r.Attempt)
		return true
	})
	slices.SortStableFunc(s.requests, func(a, b *request) int { return cmp.Compare(a.Rank, b.Rank) })
	if len(s.requests) > 0 {
		q.live[s.id] = s
	} else {
		delete(q.live, s.id)
	}
	if ended {
		s.claimed = map[string]bool{}
		delivery.Signal(q.announce)
	}
	delivery.Signal(q.changed)
}

func (s *sessionQueue) apply(e *events.Event) error {
	switch data := e.Data.(type) {
	case *events.TrialRequested:
		r := &request{TrialRequested: data, ref: e.Ref(), time: e.Time, session: s, data: s.data}
		r.open, r.close = context.WithCancel(context.Background())
		s.open[r.Attempt], s.fresh = r, append(s.fresh, r)
	case *events.EvidenceAdmitted:
		if data.Writer == events.Launcher {
			s.close(data.Attempt)
		}
	case *events.AttemptRevoked:
		s.close(data.Attempt)
	case *events.SessionEnded:
		for attempt := range s.open {
			s.close(attempt)
		}
		s.ended = true
	}
	return nil
}

func (s *sessionQueue) close(attempt string) {
	if r := s.open[attempt]; r != nil {
		r.close()
		delete(s.open, attempt)
	}
}

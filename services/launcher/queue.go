package launcher

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/accuracy/task"
)

// request is a trial.requested that the gate has not yet settled.
type request struct {
	*events.TrialRequested
	ref     events.Ref
	time    time.Time
	session *session
	data    *sessionData
	// open ends when the gate admits or revokes the attempt, or ends the session.
	open   context.Context
	settle context.CancelFunc
	// places are where it could run here, and are fixed before it is posted.
	places [][]int
}

func (r *request) chain() events.Chain { return events.Attempt(r.session.id, r.Attempt) }

func (r *request) launches() (all []events.Launch) {
	for _, t := range r.Trials {
		all = append(all, t.Launch)
	}
	return all
}

// sessionData is what a session's attempts share.
type sessionData struct {
	sync.Mutex
	workload []byte
	task     task.Task
	// builds holds the first container of each image, as far as trials has read.
	builds map[string]*events.ContainerStarted
	trials *eventlog.Reader
}

// session follows one session's decisions.
type session struct {
	id string

	// reading guards the fields down to the blank line.
	reading   sync.Mutex
	decisions *eventlog.Reader
	unsettled map[string]*request
	// fresh holds the requests that are read but not yet posted.
	fresh []*request
	// known says that the backlog has been dealt with.
	known, ended bool
	data         *sessionData
	// started is set before the first request is posted.
	started *events.SessionStarted

	// The board's lock guards the rest. queue holds the open requests, the most urgent first.
	queue []*request
	// claimed holds the attempts that any launcher is known to have taken.
	claimed map[string]bool
	// turn says how recently one was.
	turn uint64
	// vetted says that the whole plan may run here, and refusal why it does not.
	vetted  bool
	refusal *refusal
}

// refusal keeps a session from this launcher for a while.
type refusal struct {
	reason, plan string
	until        time.Time
	// byVetting says that passing the vetting disproves it. Otherwise only a claim does.
	byVetting bool
}

// board holds the requests of every session, and all else that decides which runs next.
type board struct {
	// changed wakes the dispatcher, and news the announcer.
	changed, news chan struct{}

	mu       sync.Mutex
	sessions map[string]*session
	// live holds the sessions that have open requests.
	live map[string]*session
	// turns counts claims, and ownerTurn holds each owner's last.
	turns     uint64
	ownerTurn map[string]uint64
	// drained is an operator's doing, and leaving a signal's.
	drained, leaving bool
	// heard says that it is known whether the host is drained.
	heard   bool
	strikes strikes
}

func newBoard() *board {
	return &board{
		changed: make(chan struct{}, 1), news: make(chan struct{}, 1),
		sessions: map[string]*session{}, live: map[string]*session{}, ownerTurn: map[string]uint64{},
	}
}

// update makes a change that the fleet should hear of.
func (b *board) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	signal(b.changed)
	signal(b.news)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (b *board) session(id string) *session {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sessions[id] == nil {
		b.sessions[id] = &session{id: id, claimed: map[string]bool{}}
	}
	return b.sessions[id]
}

// noteClaim may come before the request has been read. One that is missed only costs a look at the log.
func (b *board) noteClaim(chain events.Chain) {
	s := b.session(chain.Session)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.take(s, chain.Name)
	signal(b.changed)
}

// take needs the lock.
func (b *board) take(s *session, attempt string) {
	if s.claimed[attempt] {
		return
	}
	b.turns++
	s.claimed[attempt], s.turn = true, b.turns
	if b.live[s.id] != nil {
		b.ownerTurn[s.started.Owner] = b.turns
	}
}

// post adds fresh requests to a session's queue, and drops the settled ones.
func (b *board) post(s *session, fresh []*request, ended bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s.queue = slices.DeleteFunc(append(s.queue, fresh...), func(r *request) bool {
		if r.open.Err() == nil {
			return false
		}
		delete(s.claimed, r.Attempt)
		return true
	})
	slices.SortStableFunc(s.queue, func(a, b *request) int { return cmp.Compare(a.Rank, b.Rank) })
	if len(s.queue) > 0 {
		b.live[s.id] = s
	} else {
		delete(b.live, s.id)
	}
	if ended {
		s.claimed = map[string]bool{}
		signal(b.news)
	}
	signal(b.changed)
}

func (s *session) apply(e *events.Event) error {
	switch data := e.Data.(type) {
	case *events.TrialRequested:
		r := &request{TrialRequested: data, ref: e.Ref(), time: e.Time, session: s, data: s.data}
		r.open, r.settle = context.WithCancel(context.Background())
		s.unsettled[r.Attempt], s.fresh = r, append(s.fresh, r)
	case *events.EvidenceAdmitted:
		if data.Writer == events.Launcher {
			s.settle(data.Attempt)
		}
	case *events.AttemptRevoked:
		s.settle(data.Attempt)
	case *events.SessionEnded:
		for attempt := range s.unsettled {
			s.settle(attempt)
		}
		s.ended = true
	}
	return nil
}

func (s *session) settle(attempt string) {
	if r := s.unsettled[attempt]; r != nil {
		r.settle()
		delete(s.unsettled, attempt)
	}
}

package delivery

import (
	"slices"
	"sync"
)

// queue holds the sessions that are due to be woken, each once and in order of arrival.
// So a busy session cannot starve another, and a burst of events causes one wake.
type queue struct {
	// changed is signalled when take may have something new to give.
	changed chan struct{}

	mu      sync.Mutex
	order   []string
	due     map[string]bool
	running map[string]bool
}

func newQueue() *queue {
	return &queue{changed: make(chan struct{}, 1), due: map[string]bool{}, running: map[string]bool{}}
}

func (q *queue) add(sessions ...string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, session := range sessions {
		if !q.due[session] {
			q.due[session] = true
			q.order = append(q.order, session)
			Signal(q.changed)
		}
	}
}

// take returns the first due session that is not running, unless limit are running already.
func (q *queue) take(limit int) (session string, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.order, func(s string) bool { return !q.running[s] })
	if i < 0 || len(q.running) >= limit {
		return "", false
	}
	session = q.order[i]
	q.order = slices.Delete(q.order, i, i+1)
	delete(q.due, session)
	q.running[session] = true
	return session, true
}

func (q *queue) done(session string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.running, session)
	Signal(q.changed)
}

// Signal wakes the receiver of a channel with room for one value, unless a wake is already waiting there.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

package load

import "sync"

// How many failures in a row make the load give up.
const (
	// wrongTargetFailures are enough when no request has succeeded and the URL or the API key is at fault.
	wrongTargetFailures = 3
	// Otherwise it takes as many as the peak concurrency, plus persistentFailures that would recur or anyFailures of any
	// kind.
	persistentFailures = 16
	anyFailures        = 128
)

// failureCounter counts a phase's requests, and decides when their failures show that going on is pointless.
type failureCounter struct {
	mu                     sync.Mutex
	started, ended, failed int
	// peakInFlight is the most requests in flight so far. Failures return sooner than replies, so that many failures in a
	// row do not yet show that all requests fail.
	peakInFlight int
	// streak counts the failures since the last success, and persistent counts those of them that would recur.
	streak, persistent int
	last               *failure
}

// start returns the new request's index.
func (p *failureCounter) start() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.started++
	p.peakInFlight = max(p.peakInFlight, p.started-p.ended)
	return p.started - 1
}

func (p *failureCounter) inFlight() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.started - p.ended
}

func (p *failureCounter) noneFailed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.failed == 0
}

// end takes a request's failure, or nil, and reports whether to give up. It never does until over 1 % have failed, so that a
// load that was cut short is always invalid.
func (p *failureCounter) end(f *failure) (giveUp bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended++
	p.last = f
	if f == nil {
		p.streak, p.persistent = 0, 0
		return false
	}
	p.failed++
	p.streak++
	if f.persistent() || f.timedOut {
		p.persistent++
	}
	if p.failed*100 <= p.started {
		return false
	}
	wrongTarget := p.failed == p.ended && p.persistent >= wrongTargetFailures && f.wrongTarget()
	return wrongTarget || p.persistent >= p.peakInFlight+persistentFailures || p.streak >= p.peakInFlight+anyFailures
}

// fatal returns the last failure of a finished phase if every request failed for a cause that would recur, and otherwise
// nil.
func (p *failureCounter) fatal() *failure {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.persistent < p.ended {
		return nil
	}
	return p.last
}

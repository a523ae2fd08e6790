package load

import "sync"

// How many failures in a row show that a load is hopeless.
const (
	// misdirectedFailures are enough when no request has succeeded, and the URL or the key is at fault.
	misdirectedFailures = 3
	// The others come on top of a whole wave: lastingFailures of the kind that would recur, or anyFailures of any kind.
	lastingFailures = 16
	anyFailures     = 128
)

// patience counts a phase's requests, and decides when their failures show that going on is pointless.
type patience struct {
	mu                     sync.Mutex
	started, ended, failed int
	// wave is the most requests in flight so far. Failures come back sooner than replies, so fewer prove nothing.
	wave int
	// streak counts the failures since the last success, and lasting those that would recur.
	streak, lasting int
	last            *failure
}

// start returns the new request's index.
func (p *patience) start() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.started++
	p.wave = max(p.wave, p.started-p.ended)
	return p.started - 1
}

// end takes a request's failure, or nil, and reports whether to give up. It says so only
// once over 1 % have failed, so that a load that was cut short can never read as valid.
func (p *patience) end(f *failure) (giveUp bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended++
	p.last = f
	if f == nil {
		p.streak, p.lasting = 0, 0
		return false
	}
	p.failed++
	p.streak++
	if f.lasting() || f.timedOut {
		p.lasting++
	}
	if p.failed*100 <= p.started {
		return false
	}
	misdirected := p.failed == p.ended && p.lasting >= misdirectedFailures && f.misdirected()
	return misdirected || p.lasting >= p.wave+lastingFailures || p.streak >= p.wave+anyFailures
}

// hopeless returns the last failure of a finished phase in which every request failed for a cause that will recur.
func (p *patience) hopeless() *failure {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lasting < p.ended {
		return nil
	}
	return p.last
}

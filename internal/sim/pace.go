package sim

import (
	"time"
)

// pacer holds one reply to its schedule. Its methods return false once the client has gone.
type pacer struct {
	*exchange
	// keepAlive sends a comment. It is nil when there are to be none.
	keepAlive func() bool
	started   bool
	times     Entry
}

// nap is the longest wait that does not watch for the client's leaving. A plain
// sleep is cheaper than a select on a timer, and there is one for every token.
const nap = 25 * time.Millisecond

func (x *exchange) newPacer(keepAlive func() bool) *pacer {
	if x.cfg.KeepAlive == 0 {
		keepAlive = nil
	}
	return &pacer{exchange: x, keepAlive: keepAlive}
}

// start waits for a slot, and sets when the first token is due.
func (p *pacer) start() bool {
	p.due = p.arrived
	if p.slots != nil {
		select {
		case p.slots <- struct{}{}:
		default:
			p.waiting.Add(1)
			ok := p.block(nil, p.slots)
			if p.waiting.Add(-1); !ok {
				return false
			}
			p.due = time.Now()
		}
	}
	p.started = true
	p.running.Add(1)
	p.due = p.due.Add(p.scaled(float64(p.cfg.TTFT) + float64(p.cfg.Prefill)*float64(p.prompted-p.kept)))
	if p.kind == Eval {
		p.due = p.due.Add(p.cfg.AnswerDelay)
	}
	return true
}

func (p *pacer) scaled(delay float64) time.Duration { return time.Duration(delay * p.stretch) }

// advance waits until n more tokens have been made.
func (p *pacer) advance(n int) bool {
	gaps := n
	if p.made == 0 {
		gaps = max(n-1, 0)
	}
	crowd := 1 + p.cfg.Slowdown*float64(p.running.Load()-1)
	p.due = p.due.Add(p.scaled(float64(p.cfg.Gap) * float64(gaps) * crowd))
	if wait := time.Until(p.due); wait > nap || p.keepAlive != nil && wait > p.cfg.KeepAlive {
		timer := time.NewTimer(wait)
		defer timer.Stop()
		if !p.block(timer.C, nil) {
			return false
		}
	} else {
		time.Sleep(wait)
	}
	p.abortIfCrashed()
	p.made += n
	p.generatedTokens.Add(int64(n))
	return true
}

// hang waits until the client gives up.
func (p *pacer) hang() { p.block(nil, nil) }

// block waits for a time or for a slot, sending keep-alive comments meanwhile.
func (p *pacer) block(until <-chan time.Time, slots chan<- struct{}) bool {
	var silence <-chan time.Time
	if p.keepAlive != nil {
		ticker := time.NewTicker(p.cfg.KeepAlive)
		defer ticker.Stop()
		silence = ticker.C
	}
	for {
		select {
		case <-until:
			return true
		case slots <- struct{}{}:
			return true
		case <-p.gone:
			return false
		case <-p.crashed:
			p.abortIfCrashed()
		case <-silence:
			if !p.keepAlive() {
				return false
			}
		}
	}
}

// sent notes that the tokens made so far have been written.
func (p *pacer) sent() {
	first := p.times.FirstSent == 0
	if !p.cfg.JournalTimes || !first && p.made < p.tokens {
		return
	}
	p.times.LastDue, p.times.LastSent = p.due.UnixNano(), time.Now().UnixNano()
	if first {
		p.times.FirstDue, p.times.FirstSent = p.times.LastDue, p.times.LastSent
	}
}

// close gives up the slot.
func (p *pacer) close() {
	if !p.started {
		return
	}
	p.running.Add(-1)
	if p.slots != nil {
		<-p.slots
	}
	if p.cfg.Journal != nil && p.times.FirstSent != 0 && p.made == p.tokens {
		e := p.entry(Reply)
		e.OutputTokens = p.made
		e.FirstDue, e.FirstSent, e.LastDue, e.LastSent = p.times.FirstDue, p.times.FirstSent, p.times.LastDue, p.times.LastSent
		p.cfg.Journal(e)
	}
}

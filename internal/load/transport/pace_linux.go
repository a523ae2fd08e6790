package transport

import "time"

const (
	// lateRead is how long a packet must have waited for the poller to suspect that it is being kept from running.
	lateRead = 2 * time.Millisecond
	// suspicion is how long it then checks closely.
	suspicion = 2 * time.Second
	// The alarm's period, while suspicious and otherwise.
	minTick, maxTick, calmTick = 2 * time.Millisecond, 40 * time.Millisecond, time.Second
	// A nap is this share of the time between one stream's packets, within these bounds.
	napShare       = 32
	minNap, maxNap = 50 * time.Microsecond, 500 * time.Microsecond
)

// pace decides when a poller wakes. Waking costs several times as much as reading a packet.
//
// The poller sets itself an alarm, and waking after the alarm's time shows how long it was kept
// from running. The alarm is frequent only after a packet has been seen to wait.
//
// When packets come thick and fast, the poller naps between batches. The kernel has stamped them, so no time changes.
type pace struct {
	tick    time.Duration
	alarm   time.Duration
	batches int // since the alarm was set
	// suspectUntil is when to stop checking closely.
	suspectUntil time.Duration

	last time.Duration // when the latest packet arrived
	// Moving averages of the time between any two packets, and between two of one stream.
	spacing, streamGap time.Duration
}

// setAlarm moves the alarm on from now.
func (p *pace) setAlarm(now time.Duration) {
	if now < p.suspectUntil {
		// Ringing once in four batches keeps its cost small beside theirs.
		p.tick = min(max(4*p.tick/time.Duration(max(p.batches, 1)), minTick), maxTick)
	} else {
		p.tick = calmTick
	}
	p.alarm, p.batches = now+p.tick, 0
}

// saw notes a packet that arrived gap after the one before it on its stream, and was read at now.
func (p *pace) saw(arrived, gap, now time.Duration, stamped bool) {
	if !stamped || now-min(arrived, p.alarm) > lateRead {
		p.suspectUntil = now + suspicion
	}
	if !stamped {
		gap = 0 // a nap would make it late
	}
	const weight = 64
	p.spacing += (min(max(arrived-p.last, 0), maxNap) - p.spacing) / weight
	p.streamGap += (min(gap, napShare*maxNap) - p.streamGap) / weight
	p.last = max(p.last, arrived)
}

// alarmTooFar reports whether suspicion has arisen since the alarm was set.
func (p *pace) alarmTooFar() bool { return p.tick == calmTick && p.suspectUntil > p.alarm-calmTick }

// nap is how long to let packets gather, or 0 if fewer than two would.
func (p *pace) nap() time.Duration {
	if nap := p.streamGap / napShare; nap >= max(minNap, 2*p.spacing) {
		return nap
	}
	return 0
}

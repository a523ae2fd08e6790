package transport

import "time"

const (
	// lateRead is how long a packet must have waited before the poller suspects that it is short of CPU time.
	lateRead = 2 * time.Millisecond
	// closeWatchTime is how long it then uses a frequent alarm.
	closeWatchTime = 2 * time.Second
	// The alarm's period is between minTick and maxTick during that time, and idleTick otherwise.
	minTick, maxTick, idleTick = 2 * time.Millisecond, 40 * time.Millisecond, time.Second
	// The delay between batches is the time between one stream's packets divided by this, within these bounds.
	delayDivisor       = 32
	minDelay, maxDelay = 50 * time.Microsecond, 500 * time.Microsecond
)

// pace decides when a poller wakes. Waking costs several times as much as reading a packet.
//
// The poller sets itself an alarm, and waking after the alarm's time shows how long it was kept
// from running. The alarm is frequent only after a packet has been seen to wait.
//
// When packets arrive quickly, the poller sleeps briefly between batches. That changes no measured time, since the kernel
// timestamps each packet.
type pace struct {
	tick    time.Duration
	alarm   time.Duration
	batches int // since the alarm was set
	// watchCloselyUntil is when to go back to the infrequent alarm.
	watchCloselyUntil time.Duration

	last time.Duration // when the latest packet arrived
	// Moving averages of the time between any two packets, and between two of one stream.
	spacing, streamGap time.Duration
}

// setAlarm schedules the next alarm.
func (p *pace) setAlarm(now time.Duration) {
	if now < p.watchCloselyUntil {
		// One alarm in about four batches keeps its cost small next to theirs.
		p.tick = min(max(4*p.tick/time.Duration(max(p.batches, 1)), minTick), maxTick)
	} else {
		p.tick = idleTick
	}
	p.alarm, p.batches = now+p.tick, 0
}

// observe records a packet that arrived gap after the previous one on its stream, and was read at now.
func (p *pace) observe(arrived, gap, now time.Duration, stamped bool) {
	if !stamped || now-min(arrived, p.alarm) > lateRead {
		p.watchCloselyUntil = now + closeWatchTime
	}
	if !stamped {
		gap = 0 // without a kernel timestamp, a delay would distort the packet's time
	}
	const weight = 64
	p.spacing += (min(max(arrived-p.last, 0), maxDelay) - p.spacing) / weight
	p.streamGap += (min(gap, delayDivisor*maxDelay) - p.streamGap) / weight
	p.last = max(p.last, arrived)
}

// alarmTooFar reports whether a late read has called for a frequent alarm since the infrequent one was set.
func (p *pace) alarmTooFar() bool {
	return p.tick == idleTick && p.watchCloselyUntil > p.alarm-idleTick
}

// batchDelay is how long to sleep so that packets accumulate, or 0 if fewer than two would.
func (p *pace) batchDelay() time.Duration {
	if delay := p.streamGap / delayDivisor; delay >= max(minDelay, 2*p.spacing) {
		return delay
	}
	return 0
}

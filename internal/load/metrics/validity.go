package metrics

import (
	"fmt"
	"strings"
	"time"

	"gainsay/events"
)

// The codes in Metrics.InvalidReasons.
const (
	NoRequests       = "no_requests"
	FailedRequests   = "failed_requests"
	ShortReplies     = "short_replies"
	CutPrompts       = "cut_prompts"
	MisreportedUsage = "misreported_usage"
	ClientBound      = "client_bound"
	// CutOff is for a load that ended at [events.Load.CutOffAfter].
	CutOff = "cut_off"
)

const (
	// toleratedStall is how much client lag each stream may have in a whole run, however short the requests are. Any machine
	// pauses now and then.
	toleratedStall = 250 * time.Millisecond
	// timerNoise is the mean lag that timers and the scheduler cause even when the client keeps up.
	timerNoise = 2 * time.Millisecond
	// maxLagShare is the largest share of a latency that may be client lag.
	maxLagShare = 0.10
	// maxLaterLagShare is wider, since a late read in mid-reply moves time from one gap to the next and adds none.
	maxLaterLagShare = 0.30
)

// failures counts failed requests, and keeps the message of the earliest.
type failures struct {
	count, index int
	message      string
}

func (f *failures) add(index int, message string) {
	if f.count == 0 || index < f.index {
		f.index, f.message = index, message
	}
	f.count++
}

// lengths compares replies with the length that was asked for.
type lengths struct{ wanted, missing, short int }

func (l *lengths) add(r *events.Request) {
	if r.WantTokens == nil || r.OutputTokens == nil {
		return
	}
	l.wanted += *r.WantTokens
	if missing := *r.WantTokens - *r.OutputTokens; missing > 0 {
		l.missing += missing
		l.short++
	}
}

// lag totals the client's own delays.
type lag struct{ send, first, later time.Duration }

func (l *lag) add(r *events.Request) {
	l.send += r.SendLag
	l.first += r.FirstLag
	l.later += r.LaterLag
}

// validate fills in whether m is valid, why not, and its notes.
func (t *Tally) validate(m *events.Metrics) {
	m.InvalidReasons, m.Problems, m.Notes = []string{}, []string{}, []string{}
	invalid := func(code, problem string) {
		m.InvalidReasons = append(m.InvalidReasons, code)
		m.Problems = append(m.Problems, problem)
	}
	completed, failed := *m.Completed, *m.Failed
	failure := fmt.Sprintf("%d of %d requests failed, the first with: %s", failed, completed+failed, t.failures.message)
	switch {
	case completed+failed == 0:
		invalid(NoRequests, "no request was due within the duration")
	case failed == 1 && completed == 0:
		invalid(FailedRequests, "the first request failed: "+t.failures.message)
	case failed*100 > completed+failed:
		invalid(FailedRequests, failure)
	case failed > 0:
		m.Notes = append(m.Notes, failure)
	}
	if problem := t.work.cutPrompts(); problem != "" {
		invalid(CutPrompts, problem)
	}
	if problem := t.work.misreported(); problem != "" {
		invalid(MisreportedUsage, problem)
		dropOutputFigures(m)
	} else if l := t.lengths; l.missing*100 > l.wanted {
		invalid(ShortReplies, fmt.Sprintf("%d of %d replies were shorter than asked for, and %.1f %% of the tokens are missing",
			l.short, completed, 100*float64(l.missing)/float64(l.wanted)))
	}
	if completed > 0 {
		if faults := t.clientFaults(completed, *m.PeakConcurrency); len(faults) > 0 {
			invalid(ClientBound, "the client could not keep up: "+strings.Join(faults, ", and "))
		}
	}
	if t.estimated > 0 {
		m.Notes = append(m.Notes, fmt.Sprintf("%d of %d replies had no usage, so their output tokens are estimates", t.estimated, completed))
	}
	m.Valid = len(m.InvalidReasons) == 0
}

// clientFaults compares each kind of client lag with the latency that it distorts, and describes those that are too large.
func (t *Tally) clientFaults(requests, streams int) []string {
	var faults []string
	check := func(lag time.Duration, figureNS, share float64, floor time.Duration, format string) {
		mean := lag / time.Duration(requests)
		if float64(lag) > share*figureNS && lag > toleratedStall*time.Duration(streams) && mean > floor {
			faults = append(faults, fmt.Sprintf(format, mean.Seconds()*1000, figureNS/float64(requests)/1e6))
		}
	}
	// If sending takes longer than serving, the client is the bottleneck however small both times are.
	sendFloor := timerNoise
	if float64(t.lag.send) > t.E2EL.sum() {
		sendFloor = 0
	}
	check(t.lag.send, t.E2EL.sum(), maxLagShare, sendFloor, "it took %.1f ms to send a request that the server answered in %.1f ms")
	check(t.lag.first, t.TTFT.sum(), maxLagShare, timerNoise, "it was not reading for %.1f ms of a mean TTFT of %.1f ms")
	// A reply that comes all at once has no gaps to distort, so this lag is weighed against the whole request.
	check(t.lag.later, t.E2EL.sum(), maxLaterLagShare, timerNoise, "it was not reading for %.1f ms of a mean reply of %.1f ms")
	return faults
}

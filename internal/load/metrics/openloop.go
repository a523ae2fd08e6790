package metrics

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
)

// overloadShare is how far a server may seem to fall behind the arrivals by chance.
const overloadShare = 0.05

// SteadyReplies is how many replies, end to end, an open loop should outlast.
const SteadyReplies = 4

// TooShort says that requests were due for less time than one took, and what would do. rate is 0 if it is not known.
func TooShort(window, took time.Duration, rate float64) string {
	enough := fmt.Sprint("a duration of ", (SteadyReplies * took).Round(time.Millisecond))
	if rate > 0 {
		enough = fmt.Sprintf("%.0f requests, or %s,", math.Ceil(rate*SteadyReplies*took.Seconds()), enough)
	}
	return fmt.Sprintf("the load was too short to show a queue: requests were due for %v, and one took %v (%s would do)",
		window.Round(time.Millisecond), took.Round(time.Millisecond), enough)
}

// dropPassingGoodput makes goodput null when a growing queue would bring it down. Runs of one length can still be compared on it.
func (t *Tally) dropPassingGoodput(m *events.Metrics) {
	if m.Goodput == nil || !ptr.Value(m.OpenLoop).Overloaded || t.limits["ttft_ms"]+t.limits["e2el_ms"] == 0 {
		return
	}
	m.OpenLoop.FromDue["goodput"], m.Goodput = *m.Goodput, nil
	m.Notes = append(m.Notes, "goodput is null: the server fell behind, so a longer run would give less. Lower the rate")
}

// openLoop times requests from when they were due, which is when a user would have begun to wait.
type openLoop struct {
	ttft, e2el, perToken Sample
	// arrivals holds the requests that a rate made due.
	arrivals []arrival
}

// arrival has a request's wait for its first text, and what its reply took from then on.
type arrival struct{ due, wait, reply time.Duration }

func (o *openLoop) add(r *events.Request) {
	wait, e2el := *r.First-r.Scheduled, r.End-r.Scheduled
	o.ttft.Add(float64(wait))
	o.e2el.Add(float64(e2el))
	if n := ptr.Value(r.OutputTokens); n > 0 && e2el > 0 {
		o.perToken.Add(float64(e2el) / float64(n))
	}
	if r.DueBy == events.DueByRate {
		o.arrivals = append(o.arrivals, arrival{r.Scheduled, wait, e2el - wait})
	}
}

func (o *openLoop) summary() *events.OpenLoop {
	if o.ttft.Len() == 0 {
		return nil
	}
	figures := map[string]float64{}
	for name, s := range map[string]*Sample{"ttft": &o.ttft, "e2el": &o.e2el} {
		for i, value := range s.figures() {
			figures[name+statistics[i]] = *value
		}
	}
	if slow := o.perToken.PercentileMS(90); slow != nil {
		figures[Interactivity] = 1000 / *slow
	}
	why, overloaded := o.unsteady()
	return &events.OpenLoop{FromDue: figures, Unsteady: ptr.NonZero(why), Overloaded: overloaded}
}

// unsteady says why the load does not show what the server would do at its rate for good, or is empty. An overloaded
// server's latencies grow for as long as the load lasts, so a short load would flatter it.
func (o *openLoop) unsteady() (why string, overloaded bool) {
	all := o.arrivals
	if len(all) == 0 {
		return "", false
	}
	slices.SortFunc(all, func(a, b arrival) int {
		return cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(a.wait, b.wait), cmp.Compare(a.reply, b.reply))
	})
	window, took := all[len(all)-1].due-all[0].due, func(a arrival) time.Duration { return a.wait + a.reply }
	if served := servedRate(all, func(a arrival) time.Duration { return a.wait }); served > 0 {
		return fmt.Sprintf("the queue was still growing when the load ended: %.3g requests a second were due, and the server took about %.3g",
			float64(len(all)-1)/window.Seconds(), served), true
	}
	if typical := sorted(all, took)[len(all)/2]; window < typical {
		return TooShort(window, typical, float64(len(all)-1)/max(window, 1).Seconds()), false
	}
	// A server that admits every request falls behind in its replies instead.
	if served := servedRate(all, took); served > 0 {
		return fmt.Sprintf("replies were still slowing down when the load ended: %.3g requests a second were due, and the server finished about %.3g",
			float64(len(all)-1)/window.Seconds(), served), true
	}
	return "", false
}

// servedRate returns how many requests a second the server got through, if a delay grew to the end because that is fewer
// than were due. Otherwise it returns 0. A burst of arrivals also makes delays grow, but it is served faster than the mean rate.
func servedRate(all []arrival, delay func(arrival) time.Duration) float64 {
	n, quarter := len(all), len(all)/4
	if quarter < 2 {
		return 0
	}
	early, window := sorted(all[:quarter], delay)[quarter/2], all[n-1].due-all[0].due
	growth := sorted(all[n-quarter:], delay)[0] - early
	if window <= 0 || float64(growth) <= overloadShare*float64(window) {
		return 0
	}
	// The backlog has lasted since the last request that was delayed no more than the early ones.
	since, end := n-1, time.Duration(0)
	for ; since > 0 && delay(all[since]) > early+growth/10; since-- {
		end = max(end, all[since].due+delay(all[since]))
	}
	served := float64(n-1-since) / (end - all[since].due - delay(all[since])).Seconds()
	if served*(1+overloadShare) >= float64(n-1)/window.Seconds() {
		return 0
	}
	return served
}

func sorted(arrivals []arrival, figure func(arrival) time.Duration) []time.Duration {
	values := make([]time.Duration, len(arrivals))
	for i, a := range arrivals {
		values[i] = figure(a)
	}
	slices.Sort(values)
	return values
}

package decide

import (
	"cmp"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/verdict/rules"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/evidence"
	"gainsay/projections/sharedstate"
)

// LongestCapacitySearch is about the longest that one launch's search for its capacity goes on refining its figure.
const LongestCapacitySearch = 20 * time.Minute

// itemTimes returns how long the baseline takes over one question, and over one request of the fidelity check. Each is 0 until it has been seen.
func (d scheduler) itemTimes() (answer, reply time.Duration) {
	var answers, replies time.Duration
	for _, a := range d.s.OfPurpose(events.ForBaseline) {
		t := &a.Trials[0]
		answer, answers = answer+t.Answering-t.ReplyTime, answers+time.Duration(t.Answered)
		reply, replies = reply+t.ReplyTime, replies+time.Duration(t.Replied)
	}
	return answer / max(answers, 1), reply / max(replies, 1)
}

// sittingTime is how long one launch takes to answer every question and that many requests of the fidelity check.
func (d scheduler) sittingTime(requests int) time.Duration {
	answer, reply := d.itemTimes()
	if d.plan.Accuracy == nil {
		return reply * time.Duration(requests)
	}
	return answer*time.Duration(d.plan.Accuracy.Questions()) + reply*time.Duration(requests)
}

// requestsAt returns the size of the fidelity check, and of the first look, at which most variants are decided.
func (d scheduler) requestsAt() (whole, firstLook int) {
	if f := d.Fidelity(); f != nil {
		return f.Requests, stats.Looks(f.Requests)[0]
	}
	return 0, 0
}

// FidelityCost returns the size of the fidelity check, and how long the baseline's two passes and one variant's first look take together.
// The time is 0 until enough replies have come to show their pace, and where the check fits itself to the budget.
func FidelityCost(s *sharedstate.State) (requests int, cost time.Duration) {
	d, replied := schedulerOf(s), 0
	for _, a := range s.OfPurpose(events.ForBaseline) {
		replied += a.Trials[0].Replied
	}
	whole, firstLook := d.requestsAt()
	// Replies come in waves of the concurrency, so the first few seem slower than they are.
	if f := d.Fidelity(); f == nil || f.SittingTime != nil || replied < min(max(2*f.Concurrency, 8), whole) {
		return whole, 0
	}
	_, reply := d.itemTimes()
	return whole, reply * time.Duration(2*whole+firstLook)
}

// hasMeasured reports whether a trial has finished its loads, even if it is still answering.
func hasMeasured(t *evidence.Trial) bool { return len(t.Loads) > 0 && len(t.Measured) == len(t.Loads) }

// firstMeasured returns the baseline's first attempt that has finished its loads, or nil. The gate need not have admitted it.
func (d scheduler) firstMeasured() *sharedstate.Attempt {
	for _, a := range d.s.OfPurpose(events.ForBaseline) {
		if t := &a.Trials[0]; hasMeasured(t) && t.Started.Known() {
			return a
		}
	}
	return nil
}

// launchAsFirstShows is the time of a launch by the baseline's first, for as long as none of full size has ended. It is 0 before that one has measured.
func (d scheduler) launchAsFirstShows() time.Duration {
	first := d.firstMeasured()
	if first == nil {
		return 0
	}
	t := &first.Trials[0]
	if d.plan.ComparesRunning() {
		return max(loadTime(t), roundLength)
	}
	return t.AnswersFrom.Sub(t.Started.Time) + d.loadGrowth(first, d.plan.Budget)
}

func loadTime(t *evidence.Trial) (total time.Duration) {
	for _, l := range t.Measured {
		total += time.Duration(ptr.Value(l.Metrics.DurationS) * float64(time.Second))
	}
	return total
}

// loadGrowth is how much longer than one of the baseline's launches another would measure under a budget.
// The gate sizes a load to the budget, and so does a search for the capacity, so a larger budget makes launches longer.
func (d scheduler) loadGrowth(a *sharedstate.Attempt, budget *time.Duration) time.Duration {
	plan, t := *d.plan, &a.Trials[0]
	plan.Budget, d.plan = budget, &plan
	switch load := t.Loads[0]; {
	case load.Capacity != nil:
		const cutShort = 0.8
		took := t.AnswersFrom.Sub(t.Started.Time) - t.Boot()
		if share := load.Capacity.Share; share != nil && float64(took) >= cutShort*float64(*share) {
			return max(min(ptr.Or(rules.SearchShare(&plan), LongestCapacitySearch), LongestCapacitySearch)-took, 0)
		}
	case (d.NeedsSize() || d.s.Size.Known()) && ptr.Value(load.Requests) > 0:
		pilot := cmp.Or(d.Pilot(), a)
		if d.ReadBaseline(pilot).Metrics == nil {
			return 0
		}
		requests := d.sizeFor(pilot, t.Boot()).Requests
		return max(loadTime(t)*time.Duration(requests-*load.Requests)/time.Duration(*load.Requests), 0)
	}
	return 0
}

// usualLaunch is what a launch is expected to take, where [scheduler.costs] is what the budget allows for one. It is the mean
// of the latest, since variants may compile when they boot or be cut off early. Until some have run it is the baseline's time.
func (d scheduler) usualLaunch() time.Duration {
	const recent = 20
	var total, n time.Duration
	for _, a := range d.s.Attempts[max(0, len(d.s.Attempts)-recent):] {
		for i := range a.Trials {
			if t := &a.Trials[i]; a.Request.Data.Purpose != events.ForBaseline && len(t.Loads) == 1 && hasMeasured(t) && t.Ended.Known() {
				total, n = total+t.Ended.Data.Duration-t.Answering, n+1
			}
		}
	}
	if n == 0 {
		return d.launchTime()
	}
	return total / n
}

// onlySlowFirstBoot reports whether the only boot so far was long enough to have been a download or a compilation.
func onlySlowFirstBoot(s *sharedstate.State) bool {
	const slow = 10 * time.Second
	var boots []time.Duration
	for _, a := range s.OfPurpose(events.ForBaseline) {
		if t := &a.Trials[0]; t.Ready.Known() {
			boots = append(boots, t.Boot())
		}
	}
	return !s.Baseline.Known() && len(boots) == 1 && boots[0] > slow
}

// LaunchTime is what a session's launches take, without their answers. It is 0 until one has measured, and while the only one may have been slowed by a download.
func LaunchTime(s *sharedstate.State) time.Duration {
	if onlySlowFirstBoot(s) {
		return 0
	}
	return schedulerOf(s).usualLaunch()
}

package decide

import (
	"cmp"
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/projections/sharedstate"
)

const (
	// costMargin allows for launches that take longer than the baseline's did.
	costMargin = 1.15
)

// costs returns how long a measuring launch takes, and how much longer it takes when it also answers the questions
// and the requests of the fidelity check's first look, or of the one that the variant under test has come to.
func (d scheduler) costs() (launch, answers time.Duration) {
	if d.plan.ComparesRunning() {
		return time.Duration(float64(d.launchTime()) * costMargin), 0 // Rounds can show a regression even if the answers will not fit.
	}
	_, firstLook := d.requestsAt()
	launch, answers = max(d.launchTime(), d.candidateLaunch), d.sittingTime(cmp.Or(d.candidateRequests, firstLook))
	return time.Duration(float64(launch) * costMargin), time.Duration(float64(answers) * costMargin)
}

// launchTime is how long a measuring launch of the baseline takes, or of the best if that takes longer. It is 0 until one has measured.
func (d scheduler) launchTime() (launch time.Duration) {
	if d.plan.ComparesRunning() {
		// The baseline's first round also had the probes and the warm-up.
		launch = time.Duration(ptr.Value(ptr.Value(ptr.Value(d.s.Baseline.Data).Metrics).DurationS) * float64(time.Second))
	} else if !d.NeedsSize() {
		launch = d.launchCost(d.s.OfPurpose(events.ForBaseline), events.Anchor)
		if n := len(d.s.Stack); n > 0 {
			launch = max(launch, d.launchCost(d.s.OfVariant(d.s.Stack[n-1]), events.Candidate))
		}
	}
	if launch > 0 || d.s.Baseline.Known() {
		return launch
	}
	return cmp.Or(d.assumedLaunch, d.launchAsFirstShows())
}

// launchCost is the time of one side's measuring launches, without their answers, and with a warm boot.
//
// A first boot may download or compile, and vLLM compiles again for each change of its batch limits. So the boot
// is the lower median, and a variant that has booted only once is expected to boot as quickly as the baseline.
func (d scheduler) launchCost(attempts []*sharedstate.Attempt, side events.Side) time.Duration {
	var total, n time.Duration
	for _, a := range attempts {
		if t := a.Side(side); d.FullSize(a) && t.Ended.Known() {
			total, n = total+t.Ended.Data.Duration-t.Boot()-t.Answering, n+1
		}
	}
	if n == 0 {
		return 0
	}
	boots := bootsOf(attempts, side)
	boot := lowerMedian(boots)
	if len(boots) == 1 {
		boot = min(boot, lowerMedian(bootsOf(d.s.OfPurpose(events.ForBaseline), events.Anchor)))
	}
	return boot + total/n
}

// bootsOf returns how long each of one side's servers took to be ready, from the quickest, in the attempts that have closed.
func bootsOf(attempts []*sharedstate.Attempt, side events.Side) (boots []time.Duration) {
	for _, a := range attempts {
		if t := a.Side(side); a.Closed() && t != nil && t.Ready.Known() {
			boots = append(boots, t.Boot())
		}
	}
	slices.Sort(boots)
	return boots
}

func lowerMedian(sorted []time.Duration) time.Duration {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[(len(sorted)-1)/2]
}

// allowance is some of the budget, with the costs of what it can buy. The zero allowance has no limit.
type allowance struct {
	time            *time.Duration
	launch, answers time.Duration
}

// left returns all that the budget still holds.
func (d scheduler) left() allowance {
	if d.plan.Budget == nil {
		return allowance{}
	}
	launch, answers := d.costs()
	return allowance{d.TimeLeft(), launch, answers}
}

// spare returns what variants may use: what is left, less the reserve for the validation.
func (d scheduler) spare() allowance {
	if d.plan.TestsRegression() {
		return d.left()
	}
	return d.left().plus(-2 * d.ReservedPairs())
}

// plus returns the allowance with room for that many more launches.
func (a allowance) plus(launches int) allowance {
	if a.time != nil {
		a.time = new(*a.time + time.Duration(launches)*a.launch)
	}
	return a
}

// fits reports whether it pays for that many launches and, with answers set, for one pass through the questions.
func (a allowance) fits(launches int, answers bool) bool {
	need := time.Duration(launches) * a.launch
	if answers {
		need += a.answers
	}
	return a.time == nil || need <= *a.time
}

func windDown() []events.Draft {
	return draft(&events.WindDownStarted{StopReason: events.StopTimeExhausted})
}

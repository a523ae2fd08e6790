package decide

import (
	"time"

	"gainsay/events"
	"gainsay/projections/sharedstate"
)

const (
	// reservedPairs is the size of the validation that the budget is held back for.
	reservedPairs = 4
	// costMargin allows for launches that take longer than the baseline's did.
	costMargin = 1.15
	// closingShare of the budget is left for the work between attempts, which nobody is charged for.
	closingShare = 0.03
	// leastTime is what a spent budget holds, so that a time limit is always positive.
	leastTime = time.Millisecond
)

// costs returns how long a measuring launch takes, and how long a sitting's answers add to it.
func (d decider) costs() (launch, answers time.Duration) {
	baseline := d.s.OfPurpose(events.ForBaseline)
	for _, a := range baseline {
		if t := &a.Trials[0]; a.Closed() && t.Questions != nil && t.Questions.Sitting == 0 {
			answers += t.Answering
		}
	}
	launch = d.launchCost(baseline, events.Anchor)
	if n := len(d.s.Stack); n > 0 {
		launch = max(launch, d.launchCost(d.s.OfVariant(d.s.Stack[n-1]), events.Candidate))
	}
	return time.Duration(float64(max(launch, d.slowest)) * costMargin), time.Duration(float64(answers) * costMargin)
}

// launchCost is the mean time of one side's measuring launches, without their answers.
func (d decider) launchCost(attempts []*sharedstate.Attempt, side events.Side) time.Duration {
	var total, n time.Duration
	for _, a := range attempts {
		if t := a.Side(side); d.fullSize(a) && t.Ended.Known() {
			total, n = total+t.Ended.Data.Duration-t.Answering, n+1
		}
	}
	return total / max(n, 1)
}

// timeLeft returns what the budget still holds, or nil when there is no budget.
func (d decider) timeLeft() *time.Duration {
	if d.plan.Budget == nil {
		return nil
	}
	return new(max(time.Duration(float64(*d.plan.Budget)*(1-closingShare))-d.s.Charged, leastTime))
}

// spent reports whether the budget holds nothing more.
func (d decider) spent() bool {
	left := d.timeLeft()
	return left != nil && *left == leastTime
}

// allowance is some of the budget, with the costs of what it can buy. The zero allowance has no limit.
type allowance struct {
	time            *time.Duration
	launch, answers time.Duration
}

// left returns all that the budget still holds.
func (d decider) left() allowance {
	if d.plan.Budget == nil {
		return allowance{}
	}
	launch, answers := d.costs()
	return allowance{d.timeLeft(), launch, answers}
}

// spare returns what variants may use, which is what the validation does not need.
func (d decider) spare() allowance {
	if d.regression() {
		return d.left()
	}
	return d.left().plus(-2 * reservedPairs)
}

// plus returns the allowance with room for that many more launches.
func (a allowance) plus(launches int) allowance {
	if a.time != nil {
		a.time = new(*a.time + time.Duration(launches)*a.launch)
	}
	return a
}

// fits reports whether it pays for that many launches, and perhaps a sitting.
func (a allowance) fits(launches int, sitting bool) bool {
	need := time.Duration(launches) * a.launch
	if sitting {
		need += a.answers
	}
	return a.time == nil || need <= *a.time
}

func windDown() step { return record(&events.WindDownStarted{StopReason: stopTimeExhausted}) }

// outOfBudget makes sure that a step which the budget has cut short shows in the stop reason.
func (d decider) outOfBudget(cut step) step {
	if d.s.WindDown.Known() {
		return cut
	}
	return windDown()
}

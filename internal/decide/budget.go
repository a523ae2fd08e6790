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

// left returns the time that the budget still holds, or nil when there is no budget.
func (d decider) left() *time.Duration {
	if d.plan.Budget == nil {
		return nil
	}
	return new(max(time.Duration(float64(*d.plan.Budget)*(1-closingShare))-d.s.Charged, time.Millisecond))
}

// spare returns the time that variants may use, which is what the validation does not need.
func (d decider) spare() *time.Duration {
	left := d.left()
	if left == nil || d.regression() {
		return left
	}
	launch, _ := d.costs()
	return new(*left - 2*reservedPairs*launch)
}

// fits reports whether that many launches, and perhaps a sitting, can be had in the time given.
func (d decider) fits(within *time.Duration, launches int, sitting bool) bool {
	if within == nil {
		return true
	}
	launch, answers := d.costs()
	need := time.Duration(launches) * launch
	if sitting {
		need += answers
	}
	return need <= *within
}

func windDown() step { return record(&events.WindDownStarted{StopReason: stopTimeExhausted}) }

// outOfBudget makes sure that a step which the budget has cut short shows in the stop reason.
func (d decider) outOfBudget(cut step) step {
	if d.s.WindDown.Known() {
		return cut
	}
	return windDown()
}

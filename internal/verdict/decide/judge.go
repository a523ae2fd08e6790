package decide

import "gainsay/events"

// judge asks for the next piece of evidence, or concludes.
func (c *candidate) judge() step {
	speed, accuracy := c.speed(), c.accuracy()
	c.likelyKeep = accuracy.reason == "" && (speed.outcome == events.Keep || speed.likely)
	// When there is no time for the rest, what has been shown against it stands.
	if c.s.WindDown.Known() && (accuracy.dropped() || speed.lost()) {
		return c.conclude(weigh(speed, accuracy, true))
	}
	if purpose, answer := c.needs(speed, accuracy); purpose != "" {
		return c.ask(purpose, accuracy.missing, answer)
	}
	return c.conclude(weigh(speed, accuracy, c.alwaysAnswers()))
}

// alwaysAnswers reports whether the questions are asked whatever the speed.
func (d decider) alwaysAnswers() bool {
	return d.plan.Accuracy != nil && (d.plan.Accuracy.When == events.Always || d.regression())
}

// needs returns the kind of attempt that the verdict still takes, if any, and whether it should answer questions.
func (c *candidate) needs(speed speedFinding, accuracy accuracyFinding) (purpose events.Purpose, answer bool) {
	always := c.alwaysAnswers()
	switch speed.next {
	case events.ForScreen:
		return events.ForScreen, always || c.answersFirst()
	case events.ForPair:
		// Answers can rule out a KEEP before the speed is settled. A regression test reports both all the same.
		ruledOut := accuracy.dropped() || accuracy.reason != "" && !always
		if !ruledOut || c.regression() {
			return events.ForPair, always || speed.promising
		}
	default:
		if accuracy.missing != nil && (speed.outcome == events.Keep || always && speed.outcome != events.Failed) {
			return events.ForAccuracy, true
		}
	}
	return "", false
}

// weigh rules on a candidate that gets no more attempts. With dropFirst, one that is both slower and less accurate is named for its drop.
func weigh(speed speedFinding, accuracy accuracyFinding, dropFirst bool) ruling {
	switch {
	case speed.outcome == events.Failed:
		return speed.ruling
	case accuracy.dropped() && dropFirst:
		return accuracy.revert()
	case speed.lost():
		return speed.ruling
	case accuracy.reason != "":
		return accuracy.revert()
	}
	return ruling{events.Keep, speed.reason, speed.detail + " " + accuracy.detail}
}

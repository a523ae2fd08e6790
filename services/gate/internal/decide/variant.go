package decide

import (
	"fmt"

	"gainsay/events"
	"gainsay/internal/recipe"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// fewestPairs is the least that a proof takes, for the budget's sake.
const fewestPairs = 2

// candidate is the variant on trial, with what is known of it so far.
type candidate struct {
	decider
	name     string
	anchor   events.Launch
	launch   events.Launch
	attempts []*sharedstate.Attempt
	// start is the index in the session of its first attempt.
	start int
	// verdict fills up as the evidence is read.
	verdict *events.VerdictReached

	// axis is the one for this comparison, which may have fallen back to output.
	axis    grading.Axis
	anchors []grading.Reading
	screen  *grading.Reading
	pairs   []pair
}

// nextVariant takes the first variant without a verdict one step further.
func (d decider) nextVariant() []events.Draft {
	if len(d.s.Verdicts) >= len(d.plan.Variants) {
		return nil
	}
	v := d.plan.Variants[len(d.s.Verdicts)]
	c := &candidate{decider: d, name: v.Name, anchor: d.s.Best, attempts: d.s.OfVariant(v.Name), start: len(d.s.Attempts)}
	if d.regression() {
		c.anchor = d.plan.Server.Baseline
	}
	launch, notes, err := recipe.Apply(d.plan.Server, c.anchor, v)
	c.launch, c.verdict = launch, &events.VerdictReached{Variant: v.Name, Notes: notes, Launch: &c.launch}
	switch {
	case err != nil:
		c.verdict.Launch = nil
		return c.conclude(events.Failed, events.Reason(events.BadArgument), err.Error())
	case len(c.attempts) > 0:
		c.start = c.attempts[0].Index
	default:
		if twin := c.twin(); twin != "" {
			return c.conclude(events.Skipped, events.Duplicate, fmt.Sprintf("It is the same launch as %s.", twin))
		}
	}
	if drafts := c.read(); drafts != nil {
		return drafts
	}
	return c.judge()
}

// twin names an earlier variant that was the same launch.
func (c *candidate) twin() string {
	fingerprint := recipe.Fingerprint(c.launch)
	for _, earlier := range c.s.Verdicts {
		if v := earlier.Data; v.Launch != nil && v.Outcome != events.Skipped && recipe.Fingerprint(*v.Launch) == fingerprint {
			return v.Variant
		}
	}
	return ""
}

// read sorts the attempts into the screen and the pairs. It returns a decision
// when a launch has failed in a way that ends the matter.
func (c *candidate) read() []events.Draft {
	earlier := c.anchorLaunches(c.start)
	anchorLoads, ownLoads := measurements(earlier), c.ownMeasurements()
	for _, a := range c.attempts {
		if a.Request.Data.Purpose == events.ForPair && a.Measured() {
			anchorLoads = append(anchorLoads, a.Side(events.Anchor).Measured...)
		}
	}
	c.axis = grading.Resolve(c.plan.Grading, anchorLoads, ownLoads)
	c.anchors = readValid(c.axis, earlier)

	voided, clientBound := 0, 0
	for _, a := range c.attempts {
		if f := launchFailure(a, events.Candidate); f != nil && !diedAnswering(a.Side(events.Candidate)) {
			return c.conclude(events.Failed, events.Reason(f.Cause), f.Detail)
		}
		var anchorProblem string
		if f := launchFailure(a, events.Anchor); f != nil {
			anchorProblem = describe(f)
		}
		if a.Measured() {
			own := c.axis.Read(a.Side(events.Candidate).Measured...)
			switch {
			case own.Invalid != "" && onlyClientBound(own.Metrics) && clientBound == 0:
				clientBound++ // once may be the host's doing
			case own.Invalid != "":
				c.verdict.Metrics = own.Metrics
				return c.conclude(events.Failed, events.InvalidMeasurement, own.Invalid)
			case a.Request.Data.Purpose == events.ForScreen:
				c.screen = &own
			default:
				p := readPair(c.axis, a)
				if anchorProblem = p.anchor.Invalid; anchorProblem == "" {
					c.pairs, voided = append(c.pairs, p), 0
				}
			}
		}
		if anchorProblem != "" {
			if voided++; voided >= maxVoided {
				return c.end(events.StatusFailed, stopAnchorFailed,
					fmt.Sprintf("The anchor failed %d times in a row against %s. The last: %s", voided, c.name, anchorProblem), a.Ended.Ref)
			}
		}
	}
	return nil
}

func onlyClientBound(m *events.Metrics) bool {
	return m != nil && len(m.InvalidReasons) == 1 && m.InvalidReasons[0] == "client_bound"
}

// ownMeasurements returns the candidate's side of every attempt that counts.
func (c *candidate) ownMeasurements() []*events.LoadMeasured {
	var loads []*events.LoadMeasured
	for _, a := range c.attempts {
		if a.Measured() {
			loads = append(loads, a.Side(events.Candidate).Measured...)
		}
	}
	return loads
}

// judge asks for the next piece of evidence, or concludes.
func (c *candidate) judge() []events.Draft {
	speed, accuracy := c.speed(), c.accuracy()
	always := c.plan.Accuracy != nil && (c.plan.Accuracy.When == "always" || c.regression())
	switch {
	case speed.outcome == events.Failed:
		return c.conclude(speed.outcome, speed.reason, speed.detail)
	case speed.next == events.ForScreen:
		return c.ask(events.ForScreen, accuracy.missing, always)
	case accuracy.reason == events.AccuracyDrop && always && (speed.next == "" || !c.regression()):
		return c.conclude(events.Revert, accuracy.reason, accuracy.detail)
	case speed.next == events.ForPair && (accuracy.reason == "" || always):
		return c.ask(events.ForPair, accuracy.missing, always || speed.promising)
	case speed.next == "" && accuracy.missing != nil && (always || speed.outcome == events.Keep):
		return c.ask(events.ForAccuracy, accuracy.missing, true)
	case speed.next == events.ForPair, speed.outcome == events.Keep && accuracy.reason != "":
		// Answers that shared a pair's launch can rule out a KEEP before the speed is settled.
		return c.conclude(events.Revert, accuracy.reason, accuracy.detail)
	case speed.outcome == events.Keep:
		return c.conclude(events.Keep, speed.reason, speed.detail+" "+accuracy.detail)
	}
	return c.conclude(speed.outcome, speed.reason, speed.detail)
}

// ask requests the next attempt, if the budget allows. With answer set, the
// missing questions ride along wherever they do not part the two halves of a pair.
func (c *candidate) ask(purpose events.Purpose, missing []events.Range, answer bool) []events.Draft {
	if c.s.WindDown.Known() {
		detail := "The budget ran out before it was decided."
		if c.stopped() {
			detail = "The session was stopped before it was decided."
		}
		return c.conclude(events.Skipped, events.OutOfBudget, detail)
	}
	trials := []events.Trial{c.trial(events.Candidate, c.launch, tuningPrompts)}
	// Start nothing that the budget cannot see through to a KEEP.
	launches := 2 * max(1, fewestPairs-len(c.pairs))
	switch purpose {
	case events.ForScreen:
		launches++
	case events.ForPair:
		trials = c.inOrder(c.name, len(c.pairs), c.trial(events.Anchor, c.anchor, tuningPrompts), trials[0])
	case events.ForAccuracy:
		trials[0].Loads, launches = nil, 1
	}
	spare := c.spare()
	if n := len(c.attempts); !c.fits(spare, launches, missing != nil) || n > 0 && outOfTime(c.attempts[n-1]) {
		return windDown()
	}
	if last := &trials[len(trials)-1]; answer && missing != nil && last.Side == events.Candidate {
		last.Questions = questions(0, missing)
	}
	return c.request(purpose, &c.name, spare, trials...)
}

func (c *candidate) conclude(outcome events.Outcome, reason events.Reason, detail string) []events.Draft {
	c.verdict.Outcome, c.verdict.Reason, c.verdict.Detail = outcome, reason, detail
	return draft(c.verdict, append([]events.Ref{c.s.Baseline.Ref}, evidence(c.attempts)...)...)
}

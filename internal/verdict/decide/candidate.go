package decide

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gainsay/events"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/load/metrics"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// candidate is one variant on top of one stack, with what is known of it so far.
type candidate struct {
	decider
	name    string
	variant sharedstate.Variant
	index   int
	stack   stack
	launch  events.Launch
	// refusal says why there is no launch, and twin names an earlier variant that is the same launch.
	refusal error
	twin    string
	// attempts are the settled ones on this stack, and open the others.
	attempts, open []*sharedstate.Attempt
	past           history
	// verdict fills up as the evidence is read. It has an Outcome once it is known.
	verdict *events.VerdictReached
	// likelyKeep guesses the verdict, for the slots that work ahead.
	likelyKeep bool

	// axis is the one for this comparison, which may have fallen back to output.
	axis    grading.Axis
	anchors []grading.Reading
	screen  *grading.Reading
	// pairs are in the order of their requests, and end before the first that is
	// still running: a test that took them as they finished would favour quick launches.
	pairs []pair
	// laterPairs counts those from that one on.
	laterPairs int
}

// candidate gathers the evidence on the variant at index. ahead holds the
// launches of the undecided variants before it by fingerprint, and gets its own.
func (d decider) candidate(index int, on stack, ahead map[string]string) *candidate {
	v := d.s.Variants[index]
	c := &candidate{decider: d, name: v.Name, variant: v, index: index, stack: on, verdict: &events.VerdictReached{Variant: v.Name}}
	c.launch, c.verdict.Notes, c.refusal = recipe.Apply(d.plan.Server, on.launch, v.Variant)
	if c.refusal != nil {
		return c
	}
	c.verdict.Launch = &c.launch
	// The search repeats a launch only when it means to.
	if !v.Searched() {
		fingerprint := recipe.Fingerprint(c.launch)
		c.twin = cmp.Or(ahead[fingerprint], d.s.Tried(fingerprint))
		if c.twin == "" {
			ahead[fingerprint] = v.Name
		}
	}

	// What the test borrows is fixed when its first pair is requested.
	before := math.MaxInt
	var own []*sharedstate.Attempt
	for _, a := range d.s.OfVariant(v.Name) {
		if !slices.Equal(a.Request.Data.Stack, on.names) {
			continue
		}
		own = append(own, a)
		if a.Request.Data.Purpose == events.ForPair {
			before = min(before, a.RequestedAt)
		}
	}
	c.attempts, c.open = split(own)
	if len(c.attempts) > 0 {
		c.past = d.history(index, on.names, before)
	}
	if d.plan.Budget != nil {
		c.slowest = d.launchCost(c.attempts, events.Candidate)
	}
	return c
}

// step takes the candidate one step further.
func (c *candidate) step() step {
	switch {
	case c.refusal != nil:
		return c.conclude(ruling{events.Failed, events.Reason(events.BadArgument), c.refusal.Error()})
	case c.twin != "":
		return c.conclude(rulef(events.Skipped, events.Duplicate, "It is the same launch as %s.", c.twin))
	}
	if failure := c.read(); !failure.done {
		return failure
	}
	if c.variant.Origin() == events.FromProbe {
		return c.probe()
	}
	return c.judge()
}

// read sorts the attempts into the screen and the pairs. It is done unless a
// launch has failed in a way that ends the matter.
func (c *candidate) read() step {
	earlier := c.past.anchors()
	anchorLoads := measurements(earlier)
	for _, a := range c.attempts {
		if a.Request.Data.Purpose == events.ForPair && a.Measured() {
			anchorLoads = append(anchorLoads, a.Side(events.Anchor).Measured...)
		}
	}
	c.axis = grading.Resolve(c.plan.Grading, anchorLoads, c.ownMeasurements())
	c.anchors = readValid(c.axis, earlier)

	firstRunning := math.MaxInt
	for _, a := range c.open {
		if a.Request.Data.Purpose == events.ForPair {
			firstRunning, c.laterPairs = min(firstRunning, a.Index), c.laterPairs+1
		}
	}
	voided, clientBound := 0, 0
	for _, a := range c.attempts {
		if f := launchFailure(a, events.Candidate); f != nil && !diedAnswering(a.Side(events.Candidate)) {
			return c.conclude(ruling{events.Failed, events.Reason(f.Cause), f.Detail})
		}
		var anchorProblem string
		if f := launchFailure(a, events.Anchor); f != nil {
			anchorProblem = describe(f)
		}
		if a.Measured() {
			own := read(c.axis, a.Side(events.Candidate))
			if anchor := a.Side(events.Anchor); anchor != nil {
				anchorProblem = read(c.axis, anchor).Invalid
			}
			switch {
			case anchorProblem != "":
				// The pair is void. What spoiled the anchor's launch may have spoiled the candidate's too.
			case own.Invalid != "" && onlyClientBound(own.Metrics) && clientBound == 0:
				clientBound++ // once may be the host's doing
			case own.Invalid != "":
				c.verdict.Metrics = own.Metrics
				return c.conclude(ruling{events.Failed, events.InvalidMeasurement, own.Invalid})
			case a.Request.Data.Purpose == events.ForScreen:
				c.screen = &own
			case a.Index < firstRunning:
				c.pairs, voided = append(c.pairs, readPair(c.axis, a)), 0
			default:
				c.laterPairs++
			}
		}
		if anchorProblem != "" {
			if voided++; voided >= maxVoided {
				return c.end(events.StatusFailed, stopAnchorFailed,
					fmt.Sprintf("The anchor failed %d times in a row against %s. The last: %s", voided, c.name, anchorProblem), a.Ended.Ref)
			}
		}
	}
	return done
}

func onlyClientBound(m *events.Metrics) bool {
	return m != nil && len(m.InvalidReasons) == 1 && m.InvalidReasons[0] == metrics.ClientBound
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

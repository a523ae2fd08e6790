package rules

import (
	"cmp"
	"math"
	"slices"

	"gainsay/events"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/load/metrics"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/evidence"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// Stack is a configuration that variants are tried on top of: the baseline plus the named variants.
type Stack struct {
	Names  []string
	Launch events.Launch
}

// Candidate is one variant on top of one stack, with what the evidence says about it so far.
type Candidate struct {
	Variant sharedstate.Variant
	// Index is the variant's position in the session, from 0.
	Index  int
	Stack  Stack
	Launch events.Launch
	// Notes tell what building the launch changed. Refusal says why it could not be built.
	Notes   []string
	Refusal error
	// DuplicateOf names an earlier variant that has the same launch.
	DuplicateOf string
	// Axis is the one for this comparison. It falls back to output throughput when a side lacks the objective.
	Axis grading.Axis
	// Settled and Open are its attempts on this stack.
	Settled, Open []*sharedstate.Attempt

	// Verdict holds the figures so far, and has an Outcome once the evidence is enough.
	Verdict *events.VerdictReached
	// Conclusion is what to record once the variants before it are decided. It is the
	// verdict, or else the end of a session whose anchor keeps failing, or a rerun's validation.
	Conclusion []events.Draft
	// Needs is the kind of attempt that is missing. It is empty when there is a conclusion, or nothing to do but wait.
	Needs events.Purpose
	// Unasked is what is still to be asked, and AnswerNow says that the next attempt should ask it.
	Unasked   Unasked
	AnswerNow bool

	s    *sharedstate.State
	plan *events.Plan
	past History
	// likelyKeep guesses the verdict, so that idle slots can work on later variants.
	likelyKeep bool
	// anchors are the stack's launches from before this comparison.
	anchors []grading.Reading
	screen  *grading.Reading
	// screened is the screen's log ratio, once it has been set against the anchor.
	screened *float64
	// pairs are in the order of their requests, and stop before the first that is still running,
	// because a test that took them as they finished would favour quick launches. laterPairs counts the rest.
	pairs      []pair
	laterPairs int
	// guarded holds each guarded metric over all the pairs, once it has been read.
	guarded []series
	// noises holds each metric's earlier noise, once it has been estimated.
	noises map[string]stats.Noise
	// anchorLost and ownLost count what running servers have failed to serve.
	anchorLost, ownLost losses
}

// Pairs returns how many valid pairs the test has, and how many have been started, leaving out those that came to nothing.
func (c *Candidate) Pairs() (counted, started int) { return len(c.pairs), len(c.pairs) + c.laterPairs }

// Readings returns the launches behind a verdict that used that many pairs. With none, they are the screen and the stack's earlier launches.
func (c *Candidate) Readings(pairs int) (anchors, own []grading.Reading) {
	if pairs == 0 && c.screen != nil {
		return c.anchors, []grading.Reading{*c.screen}
	}
	return sides(c.pairs[:max(min(pairs, len(c.pairs)), 0)])
}

// Candidate judges the undecided variant at that index. A variant after the first is judged on the stack that the
// earlier ones look likely to leave. When that guess turns out wrong, its evidence goes unused and it
// is measured again. So more slots change how soon the verdicts come, and not what they mean.
func (r *Rules) Candidate(index int) *Candidate {
	first := len(r.s.Verdicts)
	for next := first + len(r.candidates); next <= index; next++ {
		on := r.currentStack()
		if next > first {
			previous := r.candidates[next-first-1]
			on = previous.stackAfter(previous.likelyKeep)
		}
		c := r.gather(next, on)
		c.judge()
		r.candidates = append(r.candidates, c)
	}
	return r.candidates[index-first]
}

// Unjudged returns the first undecided variant with its evidence read, and no test run on it.
func (r *Rules) Unjudged() *Candidate {
	c := r.gather(len(r.s.Verdicts), r.currentStack())
	c.read()
	return c
}

func (r *Rules) currentStack() Stack {
	if r.plan.TestsRegression() {
		return Stack{Launch: r.plan.Server.Baseline}
	}
	return Stack{r.s.Stack, r.s.Best}
}

// stackAfter returns the stack for the next variant. In a regression test each variant stands alone on the baseline.
func (c *Candidate) stackAfter(kept bool) Stack {
	if !kept || c.plan.TestsRegression() {
		return c.Stack
	}
	return Stack{append(slices.Clip(c.Stack.Names), c.Variant.Name), c.Launch}
}

// gather builds the launch of the variant at index, and finds its attempts on that stack.
func (r *Rules) gather(index int, on Stack) *Candidate {
	v := r.s.Variants[index]
	c := &Candidate{s: r.s, plan: r.plan, Variant: v, Index: index, Stack: on, Verdict: &events.VerdictReached{Variant: v.Name, Rules: new(r.s.Rules)}}
	c.noises = map[string]stats.Noise{}
	if c.Refusal = r.refuseProposal(v, on.Launch); c.Refusal != nil {
		return c
	}
	if r.plan.Rerun != nil {
		c.Launch = r.plan.Rerun.Best
	} else if c.Launch, c.Notes, c.Refusal = recipe.Apply(r.plan.Server, on.Launch, v.Variant); c.Refusal != nil {
		return c
	}
	c.Verdict.Launch = &c.Launch
	// The search repeats a launch only on purpose, so its variants are never duplicates.
	if !v.Searched() {
		fingerprint := recipe.Fingerprint(r.plan.Server, c.Launch)
		if c.DuplicateOf = cmp.Or(r.launches[fingerprint], r.s.Tried(fingerprint)); c.DuplicateOf == "" {
			r.launches[fingerprint] = v.Name
		}
	}

	// The noise that the test borrows from earlier launches is fixed when its first pair is requested.
	before := math.MaxInt
	own := onStack(r.s.OfVariant(v.Name), on.Names)
	for _, a := range own {
		if a.Request.Data.Purpose == events.ForPair {
			before = min(before, a.RequestedAt)
		}
	}
	if c.Settled, c.Open = split(own); len(c.Settled) > 0 {
		c.past = r.history(index, on.Names, before)
	}
	return c
}

// read sorts the attempts into the screen and the pairs. It concludes when a launch has failed in a way that settles the matter.
func (c *Candidate) read() {
	if c.plan.ComparesRunning() {
		c.Axis = grading.Resolve(c.plan.Grading, Measurements(c.past.Anchors()), c.Measurements())
		c.readRounds()
		return
	}
	earlier := c.past.Anchors()
	anchorLoads := Measurements(earlier)
	for _, a := range c.Settled {
		if a.Request.Data.Purpose == events.ForPair && a.Measured() {
			anchorLoads = append(anchorLoads, a.Side(events.Anchor).Measured...)
		}
	}
	c.Axis = grading.Resolve(c.plan.Grading, anchorLoads, c.Measurements())
	c.anchors = ReadValid(c.Axis, earlier)

	firstRunning := math.MaxInt
	for _, a := range c.Open {
		if a.Request.Data.Purpose == events.ForPair {
			firstRunning, c.laterPairs = min(firstRunning, a.Index), c.laterPairs+1
		}
	}
	anchorFailures, excused, anchors := 0, false, slices.Clip(c.anchors)
	for _, a := range c.Settled {
		if f := a.LaunchFailure(events.Candidate); f != nil && !diedAnswering(a.Side(events.Candidate)) {
			c.conclude(ruling{events.Failed, events.Reason(f.Cause)})
			return
		}
		if t := a.Side(events.Candidate); a.Measured() && wasCutOff(t) {
			if c.judgeCutOff(t) {
				return
			}
			continue
		}
		anchorFailed := a.LaunchFailure(events.Anchor) != nil
		if a.Measured() {
			own := Read(c.Axis, a.Side(events.Candidate))
			if anchor := a.Side(events.Anchor); anchor != nil {
				anchorFailed = Read(c.Axis, anchor).Invalid != ""
				anchors = append(anchors, ReadValid(c.Axis, []*evidence.Trial{anchor})...)
			}
			drops := c.s.Rules >= 2 && own.Invalid == "" && dropsRequests(anchors, own)
			switch {
			case anchorFailed:
				// The pair does not count. Whatever spoiled the anchor's launch may have spoiled the candidate's too.
			case (drops || own.Invalid != "" && onlyClientBound(own.Metrics)) && !excused:
				excused = true // A client that falls behind once may have met a busy host, and a request may fail by chance.
			case drops || own.Invalid != "":
				c.Verdict.Metrics = own.Metrics
				c.conclude(ruling{events.Failed, events.InvalidMeasurement})
				return
			case a.Request.Data.Purpose == events.ForScreen:
				if c.screen = &own; len(c.anchors) > 0 {
					own.Score -= countingGain(c.Axis, median(c.anchors), own.Metrics)
				}
			case a.Index < firstRunning:
				c.pairs, anchorFailures = append(c.pairs, readPair(c.Axis, a)), 0
			default:
				c.laterPairs++
			}
		}
		if anchorFailed {
			if anchorFailures++; anchorFailures >= MaxFailedInARow {
				c.Conclusion = end(events.StatusFailed, events.StopAnchorFailed, a.Ended.Ref)
				return
			}
		}
	}
}

// FailureDetail returns what the launcher said about the first candidate's launch that failed before its questions, or is empty.
func FailureDetail(attempts []*sharedstate.Attempt) string {
	for _, a := range attempts {
		if f := a.LaunchFailure(events.Candidate); f != nil && !diedAnswering(a.Side(events.Candidate)) {
			return f.Detail
		}
	}
	return ""
}

// diedAnswering reports whether a failed trial had got as far as its questions or the fidelity check.
func diedAnswering(t *evidence.Trial) bool {
	return (t.Questions != nil || t.Fidelity != nil) && t.Ready.Known() && len(t.Measured) == len(t.Loads)
}

func onlyClientBound(m *events.Metrics) bool {
	return m != nil && len(m.InvalidReasons) == 1 && m.InvalidReasons[0] == metrics.ClientBound
}

// Measurements returns the candidate's side of every attempt that counts.
func (c *Candidate) Measurements() []*events.LoadMeasured {
	var loads []*events.LoadMeasured
	for _, a := range c.Settled {
		if a.Measured() {
			loads = append(loads, a.Side(events.Candidate).Measured...)
		}
	}
	return loads
}

// LikelyKeep reports whether the evidence so far clearly points to a KEEP.
func (c *Candidate) LikelyKeep() bool { return c.likelyKeep }

package verify

import (
	"cmp"
	"fmt"
	"slices"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/verdict/rules"
	"gainsay/projections/sharedstate"
)

// allowance is what the rules let the gate request for one purpose.
type allowance struct {
	stack    []string
	launches map[events.Side]events.Launch
	// unanswered and unreplied hold, by sitting, the questions and the fidelity check's requests that
	// may be asked, and answers the side that they may be put to.
	unanswered, unreplied [][]events.Range
	answers               events.Side
	// earlier holds the attempts of the same comparison, of which started are pairs that count or still may.
	earlier []*sharedstate.Attempt
	started int
}

// checkRequest makes sure that an attempt measures what the rules lack, and nothing more: an extra
// pair or a second screen would be an extra look, which the stated error rate does not allow for.
// When it runs, which prompts it sends and which side goes first are the scheduler's choice, within limits.
func (d *Decisions) checkRequest(s *sharedstate.State, r *rules.Rules, request *events.TrialRequested) string {
	if want := fmt.Sprintf("a%04d", len(s.Attempts)+1); request.Attempt != want {
		return fmt.Sprintf("it requests attempt %.64s, where %s is next: an attempt is missing", request.Attempt, want)
	}
	allowed := allowanceFor(s, r, request)
	if allowed == nil {
		return fmt.Sprintf("the rules need no such %.64s attempt here, so it is an extra look", request.Purpose)
	}
	want := events.TrialRequested{Attempt: request.Attempt, Purpose: request.Purpose, Variant: request.Variant, Rank: request.Rank, Stack: allowed.stack}
	want.Model, want.BaselineThinks = s.ModelFor(request), s.BaselineThinks()
	if s.Pinned() {
		want.Hardware = &s.Hardware.Data.Hardware
	}
	if budget := s.Plan().Budget; budget != nil {
		// A limit far below what is left would let an attempt be cut short for no reason.
		least := *r.TimeLeft()
		if request.Variant != nil {
			least -= mostTimeFor(s, reservedLaunches)
		}
		want.TimeLimit = new(min(max(ptr.Or(request.TimeLimit, *budget), least/2), *budget))
	}
	if slots := max(ptr.Value(s.Capacity.Data).Slots, 1); len(running(s)) >= slots {
		return fmt.Sprintf("all %d of the session's slots were in use", slots)
	}
	sides := map[events.Side]bool{}
	for _, t := range request.Trials {
		launch, ok := allowed.launches[t.Side]
		if !ok || sides[t.Side] {
			return fmt.Sprintf("a %s attempt has no such %.64s trial", request.Purpose, t.Side)
		}
		sides[t.Side] = true
		trial := events.Trial{Side: t.Side, Launch: launch}
		if t.Side == allowed.answers && mayAsk(t.Questions, allowed.unanswered) {
			trial.Questions = t.Questions
		}
		if t.Side == allowed.answers && t.Fidelity != nil && mayAsk(&t.Fidelity.Questions, allowed.unreplied) {
			trial.Fidelity = r.FidelityRequests(trial, t.Fidelity.Questions)
		}
		if onlyAnswers := request.Purpose == events.ForAccuracy || request.Purpose == events.ForBaseline && len(t.Loads) == 0; !onlyAnswers {
			trial.Loads = r.Loads(request.Purpose, launch)
			d.fillInSeeds(s.Plan(), request, t.Side, trial.Loads, t.Loads)
			if request.Purpose == events.ForScreen && len(t.Loads) > 0 && t.Loads[0].CutOffAfter != nil {
				trial.Loads[0].CutOffAfter = r.CutOffAfter(r.Candidate(request.Rank - 1))
			}
		} else if t.Questions == nil && t.Fidelity == nil {
			return "it neither measures nor asks anything"
		}
		want.Trials = append(want.Trials, trial)
	}
	if len(sides) != len(allowed.launches) {
		return fmt.Sprintf("a %s attempt has %d trials", request.Purpose, len(allowed.launches))
	}
	if diff := difference(request, &want); diff != "" {
		return "it does not follow from the plan and the evidence: " + diff
	}
	return cmp.Or(d.reusedPrompts(), allowed.unbalanced(request))
}

// running returns the attempts that the gate has neither admitted nor revoked.
func running(s *sharedstate.State) []*sharedstate.Attempt {
	return slices.DeleteFunc(slices.Clone(s.Unsettled), (*sharedstate.Attempt).Closed)
}

// allowanceFor returns nil when the rules need no attempt like that.
func allowanceFor(s *sharedstate.State, r *rules.Rules, request *events.TrialRequested) *allowance {
	baseline := s.Plan().Server.Baseline
	switch {
	case s.Baseline.Known() == (request.Purpose == events.ForBaseline):
	case request.Variant != nil:
		return allowanceForVariant(s, r, request)
	case request.Rank != 0:
	case request.Purpose == events.ForBaseline:
		if b := r.Baseline(); b.Conclusion == nil {
			allowed := &allowance{launches: map[events.Side]events.Launch{events.Anchor: baseline}, unanswered: b.Unanswered, answers: events.Anchor}
			if next := b.Unreplied; next != nil {
				allowed.unreplied = append(make([][]events.Range, next.Sitting), next.Ranges)
			}
			return allowed
		}
	case request.Purpose == events.ForValidation:
		if v := r.Validation(); v != nil && v.Missing > 0 {
			launches := map[events.Side]events.Launch{events.Anchor: baseline, events.Candidate: s.Best}
			return &allowance{stack: s.Stack, launches: launches, earlier: s.OfPurpose(events.ForValidation), started: v.Started}
		}
	case request.Purpose == events.ForReplicas:
		if replicas := r.Replicas(); replicas != nil && replicas.Next != nil {
			return &allowance{stack: s.Stack, launches: map[events.Side]events.Launch{replicas.Next.Side: replicas.Next.Launch}}
		}
	case request.Purpose == events.ForSweep && len(request.Trials) > 0 && r.Sweep() != nil:
		for _, t := range r.Sweep().ToRequest {
			if t.Side == request.Trials[0].Side {
				return &allowance{stack: s.Stack, launches: map[events.Side]events.Launch{t.Side: t.Launch}}
			}
		}
	}
	return nil
}

func allowanceForVariant(s *sharedstate.State, r *rules.Rules, request *events.TrialRequested) *allowance {
	index := request.Rank - 1
	if index < len(s.Verdicts) || index >= len(s.Variants) || s.Variants[index].Name != *request.Variant {
		return nil
	}
	c := r.Candidate(index)
	_, started := c.Pairs()
	allowed := &allowance{
		stack: c.Stack.Names, launches: map[events.Side]events.Launch{events.Candidate: c.Launch},
		unanswered: [][]events.Range{c.Unasked.Questions}, unreplied: [][]events.Range{c.Unasked.Requests},
		answers: events.Candidate, earlier: s.OfVariant(c.Variant.Name), started: started,
	}
	switch rerun := s.Plan().Rerun; {
	case c.Needs == "" || c.Needs != request.Purpose, c.Needs == events.ForScreen && len(c.Open) > 0:
		return nil
	case c.Needs != events.ForPair:
	case rerun != nil && started >= rerun.Pairs:
		return nil
	default:
		// Pairs may run ahead of a sequential test, since it stops at its first decision whatever follows.
		allowed.launches[events.Anchor] = c.Stack.Launch
	}
	return allowed
}

// mayAsk reports whether all of the questions are among those that have no answer yet.
func mayAsk(q *events.Questions, unanswered [][]events.Range) bool {
	if q == nil || q.Sitting < 0 || q.Sitting >= len(unanswered) {
		return false
	}
	for _, asked := range q.Ranges {
		// The unanswered ranges ascend, so the first that ends late enough is the only one that can hold it.
		open := unanswered[q.Sitting]
		i, _ := slices.BinarySearchFunc(open, asked.Max, func(r events.Range, last int) int { return cmp.Compare(r.Max, last) })
		if i == len(open) || asked.Min < open[i].Min || asked.Min > asked.Max {
			return false
		}
	}
	return true
}

// unbalanced says when one side of a comparison has gone first too often, which would let a drift pass for a gain.
func (a *allowance) unbalanced(request *events.TrialRequested) string {
	lead, pairs := 0, 0
	count := func(r *events.TrialRequested) {
		if len(r.Trials) == 2 && slices.Equal(r.Stack, request.Stack) {
			if pairs, lead = pairs+1, lead+1; r.Trials[0].Side == events.Anchor {
				lead -= 2
			}
		}
	}
	for _, earlier := range a.earlier {
		count(earlier.Request.Data)
	}
	// A pair that came to nothing is requested again, and may then repeat an order.
	lost := pairs - a.started
	if count(request); max(lead, -lead) > 1+lost {
		return "the same side goes first in too many pairs"
	}
	return ""
}

// fillInSeeds gives the loads the seeds of the first measurement of their kind, because launches compare only on the same prompts.
// Searches for the capacity share theirs only within one attempt, which makes each such attempt a kind of its own.
func (d *Decisions) fillInSeeds(plan *events.Plan, request *events.TrialRequested, side events.Side, loads, recorded []events.Load) {
	purpose := request.Purpose
	if plan.Server.IsRunning() {
		// No two loads on running servers share prompts, and the two sides of a pair share all else.
		purpose = events.Purpose(request.Attempt + string(side))
		for i := range min(len(loads), len(request.Trials[0].Loads)) {
			loads[i].Round = request.Trials[0].Loads[i].Round
		}
	} else if plan.SeeksCapacity() {
		purpose = events.Purpose(request.Attempt)
	} else if purpose == events.ForScreen || purpose == events.ForPair && plan.Rerun == nil {
		purpose = events.ForBaseline
	}
	for i := len(d.seeds[purpose]); i < min(len(loads), len(recorded)); i++ {
		d.seeds[purpose] = append(d.seeds[purpose], recorded[i].Seed)
	}
	for i := range min(len(loads), len(d.seeds[purpose])) {
		loads[i].Seed = d.seeds[purpose][i]
	}
}

// reusedPrompts says when two kinds of measurement, or two rungs, share prompts. A validation needs
// prompts that did not choose the stack, and a rung must not gain from an earlier one's cache.
func (d *Decisions) reusedPrompts() string {
	seen := map[int64]bool{}
	for _, seeds := range d.seeds {
		for _, seed := range seeds {
			if seen[seed] {
				return "it sends prompts again that have to be fresh"
			}
			seen[seed] = true
		}
	}
	return ""
}

package rules

import (
	"math"
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// Validation is where the validation stands. It measures the whole stack against the baseline, on fresh pairs whose number
// is fixed beforehand. The gains of the KEEPs were selected for being large, and so run high. This one was not.
// A stack of one overwhelming win owes nothing to selection, and its validation takes no launches.
type Validation struct {
	Conclusion []events.Draft
	// Planned says that its number of pairs has been recorded.
	Planned bool
	// Pairs is how many it takes. Started counts its valid and its open pairs, and Missing those that are still to be requested.
	Pairs, Started, Missing int
	// OutOfTime says that the budget has cut it short. It concludes once the session is winding down.
	OutOfTime bool
	// Blame is the attempt that left it with a problem.
	Blame *sharedstate.Attempt
}

// Validation returns nil when the stack needs no validation, or has had it.
func (r *Rules) Validation() *Validation {
	planned := r.s.ValidationPlan
	switch {
	case len(r.s.Stack) == 0 || r.plan.TestsRegression():
		return nil
	case !planned.Known() || !slices.Equal(planned.Data.Stack, r.s.Stack):
		return &Validation{}
	case r.s.Validation.Known():
		return nil
	}

	v := &Validation{Planned: true}
	if planned.Data.Pairs == 0 {
		kept, _ := r.onlyKeep()
		v.Conclusion = draft(r.reusedHeadline(), planned.Ref, kept.Ref)
		return v
	}
	settled, open := split(onStack(r.s.OfPurpose(events.ForValidation), r.s.Stack))
	var pairs []pair
	finish := func(problem string, read []*sharedstate.Attempt) *Validation {
		if v.OutOfTime = problem == events.ValidationOutOfBudget; v.OutOfTime && !r.s.WindDown.Known() {
			return v
		}
		if r.unequal(pairs) {
			pairs, problem = nil, events.ValidationUnequalWork
		}
		finished := r.headline(pairs, pairs)
		finished.Problem = ptr.NonZero(problem)
		v.Conclusion = draft(finished, append([]events.Ref{planned.Ref}, evidenceHeads(read)...)...)
		return v
	}
	failed := 0
	for i, a := range settled {
		v.Blame = a
		switch f := a.Failure(); {
		case a.Measured():
			if problem := r.invalidates(a); problem != "" {
				pairs = nil
				return finish(problem, settled[:i+1])
			}
			if p := readPair(r.Axis, a); r.counts(p) {
				pairs = append(pairs, p)
			} else {
				failed++
			}
		case a.OutOfTime():
			return finish(events.ValidationOutOfBudget, settled[:i+1])
		case f != nil && f.Cause.BlamesLaunch():
			failed++
		}
		if failed >= MaxFailedInARow {
			return finish(events.ValidationPairsFailed, settled[:i+1])
		}
	}
	if v.Pairs = planned.Data.Pairs; r.needsFullValidation(pairs) {
		v.Pairs = stats.FullValidation
	}
	switch left := r.TimeLeft(); {
	case len(pairs) >= v.Pairs:
		return finish("", settled)
	case left != nil && *left == LeastTime:
		return finish(events.ValidationOutOfBudget, settled)
	}
	v.Started = len(pairs) + len(open)
	v.Missing = max(v.Pairs-v.Started, 0)
	return v
}

// needsFullValidation reports whether a validation of two pairs goes on to four, because they were noisier than
// expected and did not confirm the gain. It does not start on that when the budget is nearly spent.
func (r *Rules) needsFullValidation(pairs []pair) bool {
	if r.s.ValidationPlan.Data.Pairs != FewestPairs || len(pairs) < FewestPairs || !r.mayShortenValidation() || r.plan.Grading.MaxPairs < stats.FullValidation {
		return false
	}
	begun := len(pairs) > FewestPairs || slices.ContainsFunc(r.s.OfPurpose(events.ForValidation), func(a *sharedstate.Attempt) bool { return !a.Settled() })
	if left := r.TimeLeft(); !begun && left != nil && *left < 2*(stats.FullValidation-FewestPairs)*r.quickestBaselineLaunch() {
		return false
	}
	first := pairs[:FewestPairs]
	return !r.headline(first, first).Confirmed
}

// counts reports whether a pair of the validation is valid, and the best finished its requests as well as the baseline does.
func (r *Rules) counts(p pair) bool {
	return p.valid() && (r.s.Rules < 2 || !dropsRequests(append(ReadValid(r.Axis, r.BaselineLaunches()), p.anchor), p.candidate))
}

// unequal reports whether the best did less than the baseline in the validation's pairs. Differences that each KEEP was allowed can add up to that.
func (r *Rules) unequal(pairs []pair) bool {
	anchors, best := sides(pairs)
	return r.s.Rules >= 2 && compareWork(r.plan, r.Axis, anchors, best, 1).FallsShort()
}

// invalidates returns the problem with which one measured pair leaves the whole validation without a result, if it does.
func (r *Rules) invalidates(a *sharedstate.Attempt) string {
	anchor, best := a.Side(events.Anchor).Measured, a.Side(events.Candidate).Measured
	if grading.Resolve(r.plan.Grading, anchor, best).DegradeReason != "" {
		return events.ValidationObjectiveMissing
	}
	if card, _ := QualityCard(best); r.plan.HasQualityGate() && card.Correct == 0 {
		return events.ValidationQualityFailed
	}
	return ""
}

// PlanValidation returns the validation that the KEEPs call for, and the events that it follows from. A short budget may pay for fewer pairs.
func (r *Rules) PlanValidation() (*events.ValidationPlanned, []events.Ref) {
	if claim := r.plan.Rerun; claim != nil {
		return &events.ValidationPlanned{Stack: []string{r.s.Variants[0].Name}, Pairs: claim.Pairs}, []events.Ref{r.s.Started.Ref}
	}
	var expected float64
	var causes []events.Ref
	for _, v := range r.s.Verdicts {
		if v.Data.Outcome == events.Keep && v.Data.GainPct != nil {
			expected, causes = expected+LogRatio(*v.Data.GainPct), append(causes, v.Ref)
		} else if v.Data.Outcome == events.Keep && r.plan.SeeksCapacity() {
			expected, causes = math.Inf(1), append(causes, v.Ref) // Its anchor met the limits at no rate.
		}
	}
	pairs := stats.ValidationPairs(expected, r.History().Noise(r.Axis), r.plan.Grading.MaxPairs)
	switch sides := r.sides(objectiveOf, nil); {
	case r.plan.ComparesRunning():
		pairs = validationRounds
	case !r.mayShortenValidation():
	case sides.Overwhelming(logRatios(r.reusablePairs())):
		pairs = 0
	case sides.TwoPairsConfirm(expected):
		pairs = FewestPairs
	}
	return &events.ValidationPlanned{Stack: r.s.Stack, Pairs: pairs}, causes
}

// ReservedPairs is the size of the validation that a budget is held back for. A first KEEP may need less or more.
func (r *Rules) ReservedPairs() int {
	if !r.mayShortenValidation() {
		return stats.FullValidation
	}
	if len(r.s.Stack) == 0 {
		return FewestPairs
	}
	planned, _ := r.PlanValidation()
	return min(max(planned.Pairs, FewestPairs), stats.FullValidation)
}

const (
	// closingShare of the budget is left for the work between attempts, which is not charged.
	closingShare = 0.03
	// LeastTime is what a spent budget still holds, so that a time limit is always positive.
	LeastTime = time.Millisecond
)

// TimeLeft returns what the budget still holds, or nil when there is no budget.
func (r *Rules) TimeLeft() *time.Duration {
	if r.plan.Budget == nil {
		return nil
	}
	return new(max(time.Duration(float64(*r.plan.Budget)*(1-closingShare))-r.s.Charged, LeastTime))
}

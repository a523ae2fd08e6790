package decide

import (
	"fmt"
	"slices"

	"gainsay/events"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// validate measures the whole stack against the baseline, on fresh pairs whose
// number is fixed first. The gains of the KEEPs were selected for being large,
// and this one is not.
func (d decider) validate() step {
	if len(d.s.Stack) == 0 || d.regression() {
		return done
	}
	planned := d.s.ValidationPlan
	switch {
	case !planned.Known() || !slices.Equal(planned.Data.Stack, d.s.Stack):
		return d.planValidation()
	case d.s.Validation.Known():
		return done
	}

	var attempts, open []*sharedstate.Attempt
	var pairs []pair
	voided := 0
	finish := func(problem string) step {
		return record(d.validation(pairs, problem), append([]events.Ref{planned.Ref}, evidence(attempts)...)...).after(d.revoke(d.s.Unsettled)...)
	}
	for _, a := range d.s.OfPurpose(events.ForValidation) {
		if !slices.Equal(a.Request.Data.Stack, d.s.Stack) {
			continue
		}
		if !a.Settled() {
			open = append(open, a)
			continue
		}
		attempts = append(attempts, a)
		var problem string
		switch f := a.Failure(); {
		case a.Measured():
			if why := d.invalidates(a); why != "" {
				pairs = nil
				return finish(why)
			}
			p := readPair(d.axis, a)
			problem = p.anchor.Invalid + p.candidate.Invalid
			if p.valid() {
				pairs = append(pairs, p)
			}
		case outOfTime(a):
			return d.outOfBudget(finish("the budget ran out"))
		case f != nil && f.Cause.BlamesLaunch():
			problem = describe(f)
		}
		if problem != "" {
			if voided++; voided >= maxVoided {
				return finish(fmt.Sprintf("%d of its pairs failed. The last: %s", voided, problem))
			}
		}
	}
	if len(pairs) >= planned.Data.Pairs {
		return finish("")
	}
	if d.spent() {
		return d.outOfBudget(finish("the budget ran out"))
	}
	var next step
	for n := len(pairs) + len(open); n < planned.Data.Pairs; n++ {
		next.wants = append(next.wants, &events.TrialRequested{
			Purpose: events.ForValidation, Stack: d.s.Stack, TimeLimit: d.timeLeft(),
			Trials: d.inOrder("validation of "+d.s.Stack[len(d.s.Stack)-1], n,
				d.trial(events.Anchor, d.plan.Server.Baseline, validationPrompts),
				d.trial(events.Candidate, d.s.Best, validationPrompts)),
		})
	}
	return next
}

// invalidates says why one measured pair leaves the whole validation without a result, or is empty.
func (d decider) invalidates(a *sharedstate.Attempt) string {
	anchor, best := a.Side(events.Anchor).Measured, a.Side(events.Candidate).Measured
	if grading.Resolve(d.plan.Grading, anchor, best).DegradeReason != "" {
		return fmt.Sprintf("the results lack %s, and a validation never falls back to another axis", d.axis.Objective)
	}
	if d.scripted() {
		if card, detail := qualityCard(best); card.Correct == 0 {
			return "the best did not pass its quality_gate: " + detail
		}
	}
	return ""
}

func (d decider) planValidation() step {
	var expected float64
	var causes []events.Ref
	for _, v := range d.s.Verdicts {
		if v.Data.Outcome == events.Keep && v.Data.GainPct != nil {
			expected, causes = expected+logRatio(*v.Data.GainPct), append(causes, v.Ref)
		}
	}
	pairs := stats.ValidationPairs(expected, d.wholeHistory().noise(d.axis), d.plan.Grading.MaxPairs)
	left := d.left()
	for pairs > reservedPairs && !left.fits(2*pairs, false) {
		pairs -= 2
	}
	return record(&events.ValidationPlanned{Stack: d.s.Stack, Pairs: pairs}, causes...)
}

func (d decider) validation(pairs []pair, problem string) *events.ValidationFinished {
	anchors, best := sides(pairs)
	v := &events.ValidationFinished{Stack: d.s.Stack, LogRatios: logRatios(pairs), BaselineMetrics: median(anchors)}
	v.Pairs, v.Metrics = len(pairs), median(best)
	if problem != "" {
		v.Problem = &problem
	}
	if len(pairs) >= fewestPairs {
		gain, low, high := stats.Interval(v.LogRatios)
		v.GradedOn, v.GainPct, v.GainIntervalPct, v.Confirmed = &d.axis.Objective, finite(pct(gain)), intervalPct(low, high), low > 0
	}
	return v
}

package decide

import (
	"fmt"
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/rules"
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
			anchor, best := a.Side(events.Anchor).Measured, a.Side(events.Candidate).Measured
			if grading.Resolve(d.plan.Grading, anchor, best).DegradeReason != "" {
				pairs = nil
				return finish(fmt.Sprintf("the results lack %s, and a validation never falls back to another axis", d.axis.Objective))
			}
			if card, detail := qualityCard(best); d.scripted() && card.Correct == 0 {
				pairs = nil
				return finish("the best did not pass its quality_gate: " + detail)
			}
			p := readPair(d.axis, a)
			if problem = p.anchor.Invalid + p.candidate.Invalid; p.valid() {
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
	if left := d.left(); left != nil && *left <= time.Millisecond {
		return d.outOfBudget(finish("the budget ran out"))
	}
	var next step
	for n := len(pairs) + len(open); n < planned.Data.Pairs; n++ {
		next.wants = append(next.wants, &events.TrialRequested{
			Purpose: events.ForValidation, Stack: d.s.Stack, TimeLimit: d.left(),
			Trials: d.inOrder("validation of "+d.s.Stack[len(d.s.Stack)-1], n,
				d.trial(events.Anchor, d.plan.Server.Baseline, validationPrompts),
				d.trial(events.Candidate, d.s.Best, validationPrompts)),
		})
	}
	return next
}

func (d decider) planValidation() step {
	var expected float64
	var causes []events.Ref
	for _, v := range d.s.Verdicts {
		if v.Data.Outcome == events.Keep && v.Data.GainPct != nil {
			expected, causes = expected+logRatio(*v.Data.GainPct), append(causes, v.Ref)
		}
	}
	pairs := rules.ValidationPairs(expected, d.wholeHistory().noise(d.axis), d.plan.Grading.MaxPairs)
	for pairs > reservedPairs && !d.fits(d.left(), 2*pairs, false) {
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
		gain, low, high := rules.Interval(v.LogRatios)
		v.GradedOn, v.GainPct, v.GainIntervalPct, v.Confirmed = &d.axis.Objective, finite(pct(gain)), intervalPct(low, high), low > 0
	}
	return v
}

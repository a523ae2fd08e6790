package decide

import (
	"fmt"
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/verdict/rules"
	"gainsay/internal/verdict/search"
	"gainsay/projections/evidence"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

const (
	// surveyDepth bounds the launches that the search learns from, so that advice costs the same in a long session.
	surveyDepth = 400
	// limitsBonus is what meeting the limits is worth to the search, as a log ratio, when the baseline breaks them.
	limitsBonus = 0.5
)

// survey is a session as the search sees it.
type survey struct {
	scheduler
	search.Evidence
	axis grading.Axis
	// launch is the time of one, in which the search counts its costs.
	launch time.Duration
	// rest is the stack without the levers' settings.
	rest events.Launch
	// stacks holds the baseline, and the stack after each KEEP.
	stacks []location
	// sinceKeep and sinceProof count the probes since the last KEEP and since the search last tested its best.
	// failedProofs counts the tests that have failed on speed since that KEEP.
	sinceKeep, sinceProof, failedProofs int
	// justKept says that the last variant was the search's, and was kept in this cycle.
	justKept bool
}

// location splits a launch into the levers' settings and the rest of it.
type location struct {
	point search.Point
	rest  events.Launch
	// restKey is equal for launches that differ only in the levers.
	restKey string
}

func (d scheduler) survey() *survey {
	space := search.NewSpace(d.plan.Server, d.plan.Search.Levers)
	for _, name := range d.s.Stack {
		if kept, _ := d.s.Variant(name); !kept.Searched() {
			space.Adopt(kept.Variant)
		}
	}
	// When the baseline lacks the objective, every verdict falls back to another, and the search follows.
	baseline := d.BaselineLaunches()
	axis := grading.Resolve(d.plan.Grading, rules.Measurements(baseline), nil)
	launch, answers := d.costs()
	v := &survey{scheduler: d, axis: axis, launch: max(launch, rules.LeastTime), Evidence: search.Evidence{
		Space: space, Noise: d.History().Noise(axis), MinGain: rules.LogRatio(axis.MinGainPct), ChecksAnswers: d.plan.ChecksAnswers(),
		AnswerCost: float64(answers) / float64(max(launch, rules.LeastTime)),
		Seed:       [2]uint64{uint64(d.plan.Seed), uint64(len(d.s.Variants))},
	}}
	locate := func(l events.Launch) location {
		point, rest := space.Locate(l)
		return location{point, rest, space.RestKey(rest)}
	}
	stack := locate(d.plan.Server.Baseline)
	baselineOverLimits := rules.BrokenLimits(rules.ReadValid(axis, baseline)) != nil
	for _, t := range baseline {
		v.learn(t, stack, baselineOverLimits)
	}
	v.Serving.Passed, v.Answers.Passed = []search.Point{stack.point}, []search.Point{stack.point}
	v.borrow()

	kept := 0
	v.stacks = []location{stack}
	for i, variant := range d.s.Variants {
		own := location{nil, stack.rest, stack.restKey}
		if variant.Searched() {
			own.point = space.Point(variant.Queued.Data.Settings)
		}
		if i >= len(d.s.Verdicts) {
			v.Pending, v.sinceKeep, v.sinceProof = append(v.Pending, own.point), v.sinceKeep+1, v.sinceProof+1
			continue
		}
		verdict := d.s.Verdicts[i].Data
		if !variant.Searched() {
			if verdict.Launch == nil {
				continue
			}
			own = locate(*verdict.Launch)
		}
		for _, a := range d.s.OfVariant(variant.Name) {
			if d.FullSize(a) && slices.Equal(a.Request.Data.Stack, d.s.Stack[:kept]) {
				v.learn(a.Side(events.Anchor), stack, baselineOverLimits)
				v.learn(a.Side(events.Candidate), own, baselineOverLimits)
			}
		}
		// When a launch also differs outside the levers, its failure or its wrong answers say nothing about them.
		if own.restKey == stack.restKey || verdict.Outcome == events.Keep {
			v.learnFrom(variant, verdict, own.point)
		}
		if verdict.Outcome == events.Keep {
			stack, kept, v.stacks = own, kept+1, append(v.stacks, own)
		}
	}
	v.Launches = v.Launches[max(0, len(v.Launches)-surveyDepth):]
	v.Stack, v.RestKey, v.rest = stack.point, stack.restKey, stack.rest
	return v
}

func (v *survey) learn(t *evidence.Trial, at location, baselineOverLimits bool) {
	if t == nil {
		return
	}
	r := rules.Read(v.axis, t)
	switch bound, cutOff := v.ScoreAtMost(v.axis, t); {
	case cutOff:
		r = grading.Reading{Score: bound}
	case r.Invalid != "":
		return
	case baselineOverLimits && len(r.Broken) == 0:
		r.Score += limitsBonus
	}
	v.Launches = append(v.Launches, search.Launch{
		Point: at.point, RestKey: at.restKey, Score: r.Score, Boot: float64(t.Boot()) / float64(v.launch), Bottleneck: ptr.Value(ptr.Value(r.Metrics).Bottleneck).Kind,
	})
}

// noteServing adds a point to those that failed or those that served, by its verdict. It returns the points that the failure rules out.
func (v *survey) noteServing(into *search.Outcomes, p search.Point, outcome events.Outcome, reason events.Reason, detail string) (ruledOut []search.Point) {
	switch events.Cause(reason) {
	case events.OutOfMemory:
		ruledOut = []search.Point{p}
	case events.BadArgument:
		// The refused settings also count as failures by themselves, so that the launch's other settings are not blamed.
		ruledOut = v.Space.Refused(p, detail)
		into.Failed = append(into.Failed, ruledOut...)
	}
	if unusable := []events.Reason{events.LimitExceeded, events.Tradeoff, events.BothAxesRegressed}; outcome != events.Skipped {
		into.Note(p, outcome != events.Failed && !slices.Contains(unusable, reason))
	}
	return ruledOut
}

// learnFrom notes what a verdict says about whether its settings serve and answer well.
func (v *survey) learnFrom(variant sharedstate.Variant, verdict *events.VerdictReached, p search.Point) {
	if passed, failed := v.answered(verdict); passed || failed {
		v.Answers.Note(p, !failed)
	}
	v.RuledOut = append(v.RuledOut, v.noteServing(&v.Serving, p, verdict.Outcome, verdict.Reason, rules.FailureDetail(v.s.OfVariant(variant.Name)))...)

	v.justKept = verdict.Outcome == events.Keep && variant.Searched() && variant.Cycle == v.s.Cycle
	switch {
	case verdict.Outcome == events.Keep:
		v.sinceKeep, v.sinceProof, v.failedProofs, v.Rejected = 0, 0, 0, nil
	case variant.Origin() == events.FromProbe:
		v.sinceKeep, v.sinceProof = v.sinceKeep+1, v.sinceProof+1
	case verdict.Pairs > 0 && variant.Searched():
		v.sinceProof, v.failedProofs = 0, v.failedProofs+1
		fallthrough
	default:
		v.Rejected = append(v.Rejected, p)
	}
}

// answered also counts answers that are unproven as failed, since the search wants a point that can be kept.
func (v *survey) answered(verdict *events.VerdictReached) (passed, failed bool) {
	switch verdict.Reason {
	case events.AccuracyUnproven, events.AccuracyUnavailable, events.FidelityUnproven:
		return false, true
	}
	return rules.AnswersFound(v.plan, verdict)
}

// queue turns a point into the next variant.
func (v *survey) queue(origin events.Origin, p search.Point, answers bool) []events.Draft {
	variant, err := v.Space.Variant(v.s.Best, v.rest, p)
	if err != nil {
		return draft(pause(events.StopConverged, "The search's settings cannot be applied to the stack: %v", err).pause, v.causes()...)
	}
	for n := 1; variant.Name == "" || v.s.HasVariant(variant.Name); n++ {
		variant.Name = fmt.Sprintf("%s-%d", origin, n)
	}
	variant.Note = search.Describe(variant)
	queued := &events.VariantQueued{Variant: variant, Origin: origin, Settings: v.Space.Labels(p), AnswersFirst: answers && v.plan.AsksServer()}
	return draft(queued, v.causes()...)
}

// causes cites the latest verdict, through which the chain reaches all the others.
func (v *survey) causes() []events.Ref {
	if n := len(v.s.Verdicts); n > 0 {
		return []events.Ref{v.s.Verdicts[n-1].Ref}
	}
	return []events.Ref{v.s.Baseline.Ref}
}

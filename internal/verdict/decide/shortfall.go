package decide

import (
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/verdict/rules"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/sharedstate"
)

// Shortfall says what a budget does not pay for, and which budget would.
type Shortfall struct {
	// Baseline says that it ends before the baseline is established, and Search before a search can try anything.
	// Variants counts those that it leaves without a verdict of their own.
	Baseline, Search bool
	Variants         int
	// Enough is a budget for the whole plan, from its start.
	Enough time.Duration
	// Launch is the time of a launch that this rests on. FirstBoot says that the only boot so far may have been
	// slowed by a download, and CutShort that no launch got as far as a measurement, so that Enough is only a lower bound.
	Launch              time.Duration
	FirstBoot, CutShort bool
}

// shortfallAtEnd says what the budget has already cost a session.
func (d scheduler) shortfallAtEnd() (short Shortfall) {
	s := d.s
	outOfTime := ptr.Value(s.Ended.Data).StopReason == events.StopTimeExhausted || ptr.Value(s.WindDown.Data).StopReason == events.StopTimeExhausted
	if !outOfTime {
		return short
	}
	short.Baseline = !s.Baseline.Known()
	short.Search = d.plan.Search != nil && !slices.ContainsFunc(s.Variants, sharedstate.Variant.Searched)
	for i, v := range s.Variants {
		if !v.Searched() && (i >= len(s.Verdicts) || s.Verdicts[i].Data.Reason == events.OutOfBudget) {
			short.Variants++
		}
	}
	return short
}

// sized adds the budget that would do. It returns nil if nothing falls short.
func (d scheduler) sized(short Shortfall) *Shortfall {
	if short == (Shortfall{}) || d.plan.Budget == nil {
		return nil
	}
	short.Launch, short.FirstBoot = max(d.launchTime(), d.usualLaunch()), d.plan.Workload != nil && onlySlowFirstBoot(d.s)
	if short.CutShort = short.Launch == 0 && (d.plan.Workload != nil || d.sittingTime(1) == 0); short.CutShort {
		short.Launch = max(d.s.Charged, *d.plan.Budget)
	} else if first := d.s.OfPurpose(events.ForBaseline); d.plan.Workload == nil {
		short.Launch = first[0].Trials[0].Boot()
	}
	short.Enough = d.enough(short.Launch)
	return &short
}

// enough returns a round budget, above the plan's, that pays for the whole plan even if it goes badly. A budget is a limit, so what is not needed is not spent.
func (d scheduler) enough(launch time.Duration) time.Duration {
	launches, sittings := d.launchesAtWorst()
	whole, _ := d.requestsAt()
	answers := time.Duration(sittings) * d.sittingTime(whole)
	var sample *sharedstate.Attempt
	for _, a := range d.s.OfPurpose(events.ForBaseline) {
		if d.FullSize(a) && !d.NeedsSize() {
			sample = a
		}
	}
	if sample == nil {
		sample = d.firstMeasured()
	}
	plan := *d.plan
	for budget := *plan.Budget; ; {
		budget = nextRound(budget)
		each := launch
		if sample != nil {
			each += d.loadGrowth(sample, &budget) - d.loadGrowth(sample, d.plan.Budget)
		}
		plan.Budget = &budget
		if need := time.Duration(launches)*each + answers; float64(*unstarted(plan).TimeLeft()) >= costMargin*float64(need) || budget > longestBudget {
			return budget
		}
	}
}

// longestBudget ends the search for a budget, whatever times a log claims.
const longestBudget = 10_000 * time.Hour

// nextRound returns the next budget that a person would write.
func nextRound(budget time.Duration) time.Duration {
	step := 6 * time.Hour
	switch {
	case budget < time.Minute:
		step = 10 * time.Second
	case budget < 15*time.Minute:
		step = time.Minute
	case budget < time.Hour:
		step = 5 * time.Minute
	case budget < 6*time.Hour:
		step = 30 * time.Minute
	case budget < 48*time.Hour:
		step = time.Hour
	}
	return budget.Truncate(step) + step
}

// launchesAtWorst counts the launches, and the passes through the answers, of a plan whose every variant needs a proof, and of which some stay close to the end.
func (d scheduler) launchesAtWorst() (launches, sittings int) {
	// closeCalls is how many variants are allowed all of their pairs.
	const closeCalls = 2
	plan := d.plan
	if plan.Workload == nil {
		return 1, 1
	}
	// One launch sizes the load, and a baseline whose launches disagree takes more of them.
	launches, sittings = 1+2*rules.BaselineLaunchesWanted(plan), 2
	n := 0
	for _, v := range d.s.Variants {
		if v.Searched() {
			continue
		}
		most := 2 + 2*ptr.Or(v.MaxPairs, plan.Grading.MaxPairs) // with a screen, and a launch for the answers
		switch usual := d.usualLaunches(&rules.Candidate{Variant: v}, 0); {
		case plan.TestsRegression() || plan.ComparesRunning():
			measured, _, _ := progress(d.s.OfVariant(v.Name))
			launches += min(3*max(usual, measured, usualRegression(plan)), most)
		case n < closeCalls:
			launches += most
		default:
			launches += min(typicalProof, most)
		}
		n, sittings = n+1, sittings+1
	}
	if plan.Search != nil {
		probes, _ := searchProbes(plan)
		launches, sittings = launches+probes+typicalProof, sittings+2
	}
	if plan.TriesVariants() && !plan.TestsRegression() {
		launches += 2 * stats.FullValidation
	}
	return launches + int(d.sweepLaunches()), sittings
}

// unstarted returns the scheduler of a session that has nothing but its plan.
func unstarted(plan events.Plan) scheduler {
	s := &sharedstate.State{}
	_ = s.Apply(&events.Event{Chain: events.Control(""), Data: &events.SessionStarted{Plan: plan, Rules: events.RulesVersion}}) // An operator's event is never refused.
	return schedulerOf(s)
}

// PlanBudget holds a plan's budget against launches that take that long, as its session would after the first of them.
// It reports whether the session would warn that the budget is too small, and returns a larger one that would do. The plan must have a budget.
func PlanBudget(plan *events.Plan, launch time.Duration) (tooSmall bool, enough time.Duration) {
	d := unstarted(*plan)
	d.assumedLaunch = launch
	return d.walk().short != Shortfall{}, d.enough(launch)
}

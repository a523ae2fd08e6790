package decide

import (
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/verdict/rules"
	"gainsay/projections/sharedstate"
)

// Remaining is what the gate is expected to do with the rest of a session.
type Remaining struct {
	// Time is nil until there is something to go by.
	Time *time.Duration
	// Pairs is how many more a regression test is likely to need to decide, whether or not the budget pays for them. It is 0 for any other session, and until the baseline has shown its noise.
	Pairs int
	// BeyondMaxPairs says that some variant needs more of them than it is allowed.
	BeyondMaxPairs bool
	// Shortfall is nil unless the budget is too small.
	Shortfall *Shortfall
}

// Forecast goes through what is left of a session as the gate would, with the gate's own allowances, and the usual number of launches for each step.
// For a session that has ended, it gives only the shortfall.
func Forecast(s *sharedstate.State) Remaining {
	d := schedulerOf(s)
	if s.Ended.Known() {
		return Remaining{Shortfall: d.sized(d.shortfallAtEnd())}
	}
	if d.usualLaunch() == 0 && d.sittingTime(1) == 0 {
		return Remaining{}
	}
	w := d.walk()
	r := Remaining{Pairs: w.pairs, BeyondMaxPairs: w.beyondMaxPairs, Shortfall: d.sized(w.short)}
	if d.plan.Workload == nil || !onlySlowFirstBoot(s) {
		r.Time = new(max(w.spent-w.begun, 0))
	}
	return r
}

// walk adds up the steps of a session that are still to come.
type walk struct {
	scheduler
	launch time.Duration
	// uncharged is the time of the open attempts' finished work, which the budget has yet to be charged for.
	// begun is how long the launch under way has run. The steps count that launch whole.
	uncharged, begun time.Duration
	spent            time.Duration
	pairs            int
	beyondMaxPairs   bool
	// mayKeep says that there will probably be a stack to validate.
	mayKeep bool
	short   Shortfall
}

func (d scheduler) walk() *walk {
	w := &walk{scheduler: d, launch: d.usualLaunch(), mayKeep: len(d.s.Stack) > 0}
	if a := d.s.Open(); a != nil && !a.Closed() && a.Claim.Known() {
		head, _ := a.Position(a.Head)
		for i := range a.Trials {
			if t := &a.Trials[i]; t.Started.Known() && !t.Ended.Known() && len(t.Loads) > 0 && !hasMeasured(t) {
				w.begun = min(head.Alive.Sub(t.Started.Time), w.launch)
			}
		}
		w.uncharged = max(head.Alive.Sub(a.Claim.Time)-w.begun, 0)
	}
	if !d.s.Baseline.Known() {
		if w.short.Baseline = !w.baseline(); w.short.Baseline || d.plan.Workload == nil {
			return w
		}
	}
	if !d.s.WindDown.Known() {
		w.variants()
		w.search()
	} else if d.s.WindDown.Data.StopReason == events.StopTimeExhausted {
		w.short = d.shortfallAtEnd()
	}
	w.closing()
	return w
}

// after returns what an allowance will hold once the steps so far have been paid for.
func (w *walk) after(a allowance) allowance {
	if a.time != nil {
		a.time = new(*a.time - w.uncharged - w.spent)
	}
	return a
}

// spend adds a step's launches, of which so many run at once, and its answers. It reports whether the allowance pays for all of it.
func (w *walk) spend(from allowance, launches, atOnce int, answers time.Duration) bool {
	cost := (time.Duration(max(launches, 0))*w.launch + max(answers, 0)) / time.Duration(max(min(atOnce, w.width()), 1))
	paid := max(min(cost, ptr.Or(w.after(from).time, cost)), 0)
	w.spent += paid
	return paid == cost
}

// width is how many launches can run at once.
func (w *walk) width() int {
	if !w.s.Capacity.Known() || w.plan.Server.IsRunning() {
		return 1
	}
	if box := w.s.Box(); box != nil {
		return min(w.s.Capacity.Data.Slots, box.Replicas(w.s.Best))
	}
	return w.s.Capacity.Data.Slots
}

// progress counts the attempts' launches that have measured and those that are yet to, and the time that they have spent on answers.
func progress(attempts []*sharedstate.Attempt) (measured, open int, answering time.Duration) {
	for _, a := range attempts {
		for i := range a.Trials {
			switch t := &a.Trials[i]; {
			case hasMeasured(t) && (a.Measured() || !a.Closed()):
				measured++
			case len(t.Loads) > 0 && !a.Closed():
				open++
			}
			answering += a.Trials[i].Answering
		}
	}
	return measured, open, answering
}

func (w *walk) baseline() (paid bool) {
	attempts := w.s.OfPurpose(events.ForBaseline)
	_, open, answering := progress(attempts)
	whole, _ := w.requestsAt()
	if w.plan.Workload == nil {
		return w.spend(w.left(), 0, 1, w.sittingTime(whole)-answering)
	}
	counted, _, _ := progress(slices.DeleteFunc(slices.Clone(attempts), func(a *sharedstate.Attempt) bool { return w.NeedsSize() || a.Closed() && !w.FullSize(a) }))
	launches := max(max(rules.BaselineLaunchesWanted(w.plan), w.Baseline().Wanted)-counted, open)
	// A session that only asks for the capacity makes do with the launches that its budget pays for.
	makesDo := w.plan.SeeksCapacity() && !w.plan.TriesVariants() && !w.plan.ChecksAnswers()
	return w.spend(w.left(), launches, launches, 2*w.sittingTime(whole)-answering) || makesDo
}

func (w *walk) variants() {
	pending := w.s.Pending()
	_, firstLook := w.requestsAt()
	var spare allowance
	for i, v := range pending {
		c := &rules.Candidate{Variant: v, Needs: events.ForScreen, Launch: w.s.Best}
		if i == 0 && w.s.Baseline.Known() {
			c = w.Candidate(len(w.s.Verdicts))
			w.mayKeep = w.mayKeep || c.LikelyKeep()
		} else if w.plan.TestsRegression() || w.plan.Server.IsRunning() {
			c.Needs = events.ForPair
		}
		if c.Needs == "" && len(c.Open) == 0 {
			continue
		}
		measured, open, answering := progress(slices.Concat(c.Settled, c.Open))
		wanted, allowed := w.usualLaunches(c, measured), 1+2*ptr.Or(v.MaxPairs, w.plan.Grading.MaxPairs)
		if w.plan.TestsRegression() {
			allowed-- // It has no screen.
			if w.s.Baseline.Known() {
				w.pairs, w.beyondMaxPairs = w.pairs+max(wanted-measured+1, 2)/2, w.beyondMaxPairs || wanted > allowed
			}
		}
		launches, answers := max(min(wanted, allowed)-measured, open), w.sittingTime(firstLook)
		if len(c.Open) == 0 {
			launches = max(launches, min(launchesToKeep(c), 2))
		}
		if !w.plan.TestsRegression() && !w.plan.ChecksAlways() && !c.LikelyKeep() && answering == 0 {
			answers /= typicalVariant // Few variants get as far as answering.
		}
		if i < 2 || spare == (allowance{}) { // The later variants have no evidence, and so all have the same.
			spare = w.spareFor(c)
		}
		asks := w.plan.AsksServer() && (c.Unasked.Any() || measured == 0)
		admitted := w.short.Variants == 0 && (len(c.Open) > 0 || w.after(spare).fits(launchesToKeep(c), asks))
		if (!admitted || !w.spend(spare, launches, len(pending), answers-answering)) && !v.Searched() {
			w.short.Variants++
		}
	}
	// Where the budget will stop the variants, it would mislead to count a validation that nothing may be kept for.
	w.mayKeep = w.mayKeep || len(pending) > 0 && w.short.Variants == 0
}

// usualLaunches is how many launches a variant is likely to need in all, however many it is allowed, given that so many have measured.
func (d scheduler) usualLaunches(c *rules.Candidate, measured int) int {
	switch {
	case c.Variant.Origin() == events.FromProbe:
		return 1
	case d.plan.Rerun != nil:
		return 2 * d.plan.Rerun.Pairs
	case d.plan.ComparesRunning(): // Rounds that are still undecided are noisy, and the longer they have taken, the longer they go on.
		return max(typicalRounds, measured+measured/2)
	case d.plan.TestsRegression() && d.s.Baseline.Known():
		return 2 * d.PairsToDecide(c)
	case d.plan.TestsRegression():
		return quietRegression // The noise is not known yet, so a budget is called too small only if it would be on a quiet machine.
	case c.LikelyKeep() || c.Variant.Searched():
		return typicalProof
	}
	return typicalVariant
}

func (w *walk) search() {
	pause := w.s.SearchPause
	if w.plan.Search == nil || w.short.Variants > 0 || pause.Known() && pause.Data.StopReason != nil {
		return
	}
	// A search fits itself to its budget, as long as that pays for one probe and one proof.
	if !w.after(w.spare()).fits(1+cheapestProof, w.plan.AsksServer()) {
		w.short.Search = !slices.ContainsFunc(w.s.Variants, sharedstate.Variant.Searched)
		return
	}
	probes, _ := searchProbes(w.plan)
	w.spend(w.spare(), typicalProof+max(probes-len(w.s.Verdicts), Round(w.plan.Search)/2), maxProbing, 0)
	w.mayKeep = true
}

// closing adds the validation, the replicas side by side and the sweep.
func (w *walk) closing() {
	s, plan := w.s, w.plan
	if w.mayKeep && !plan.TestsRegression() && plan.Rerun == nil && (!s.Validation.Known() || w.spent > 0) {
		pairs, measured := w.ReservedPairs(), 0
		if s.ValidationPlan.Known() && !s.Validation.Known() {
			pairs = max(s.ValidationPlan.Data.Pairs, ptr.Value(rules.For(s).Validation()).Pairs)
			measured, _, _ = progress(slices.DeleteFunc(slices.Clone(s.OfPurpose(events.ForValidation)), func(a *sharedstate.Attempt) bool {
				return !slices.Equal(a.Request.Data.Stack, s.Stack)
			}))
		}
		w.spend(w.left(), 2*pairs-measured, pairs, 0)
	}
	if box := s.Box(); box != nil && plan.SeeksCapacity() && !plan.TestsRegression() && !s.Stopped() {
		attempts := rules.ReplicaAttempts(box, s.Best) + min(len(s.Stack), 1)*rules.ReplicaAttempts(box, plan.Server.Baseline)
		measured, open, _ := progress(s.OfPurpose(events.ForReplicas))
		w.spend(w.left(), max(attempts-measured, open), 1, 0) // Replicas side by side take as long as one launch.
	}
	if plan.Sweep != nil && !s.Swept && (!s.Stopped() || plan.AwaitProposals) {
		sides := 1
		if w.mayKeep {
			sides = 2
		}
		measured, open, _ := progress(s.OfPurpose(events.ForSweep))
		if launches := max(sides-measured, open, 1) * len(plan.Sweep.Concurrency); open > 0 || w.after(w.left()).fits(launches, false) {
			w.spend(w.left(), launches, sides, 0)
		}
	}
}

package earlier

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/verdict/rules"
	"gainsay/internal/verdict/search"
	"gainsay/projections/evidence"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// locate splits a launch into the new levers' labels, and a key for the rest of it.
func (b *borrower) locate(l events.Launch) (settings map[string]string, rest string) {
	point, without := b.space.Locate(l)
	return b.space.Labels(point), b.space.RestKey(without)
}

// sameObjective reports whether a gain means the same in both sessions.
func (b *borrower) sameObjective() bool {
	return b.was.Grading.Objective == b.plan.Grading.Objective && b.was.Grading.PerGPU == b.plan.Grading.PerGPU
}

// launches records each valid measurement of the earlier session, after those that it had borrowed.
func (b *borrower) launches() {
	if b.space == nil || !b.old.Baseline.Known() {
		return
	}
	r := rules.For(b.old)
	baseline := r.BaselineLaunches()
	// Where the objective has changed, the earlier launches are read again by the new one.
	axis := grading.Resolve(b.plan.Grading, rules.Measurements(baseline), nil)
	var reference []float64
	for _, reading := range rules.ReadValid(axis, baseline) {
		reference = append(reference, reading.Score)
	}
	if len(reference) == 0 {
		return
	}
	_, base := b.locate(b.was.Server.Baseline)
	groups, next := map[string]int{base: 0}, 1
	for _, l := range b.record.Launches {
		next = max(next, l.Group+1)
	}
	add := func(t *evidence.Trial) {
		reading := rules.Read(axis, t)
		ratio := reading.Score - stat.Mean(reference, nil)
		if reading.Invalid != "" || math.IsNaN(ratio) || math.IsInf(ratio, 0) {
			return
		}
		settings, rest := b.locate(t.Launch)
		if _, known := groups[rest]; !known {
			groups[rest], next = next, next+1
		}
		b.record.Launches = append(b.record.Launches, events.EarlierLaunch{Settings: settings, Group: groups[rest], LogRatio: ratio, Stale: !b.sameLine || !b.sameLoad})
	}
	for _, a := range b.old.Attempts {
		if purpose := a.Request.Data.Purpose; purpose != events.ForSweep && purpose != events.ForReplicas && r.FullSize(a) {
			for i := range a.Trials {
				add(&a.Trials[i])
			}
		}
	}
}

// verdicts records what became of each earlier variant that the new session may come to try.
func (b *borrower) verdicts() {
	stack := b.was.Server.Baseline
	onRecipe := false
	for i, fact := range b.old.Verdicts[:min(len(b.old.Verdicts), len(b.old.Variants))] {
		v, variant := fact.Data, b.old.Variants[i]
		if v.Launch == nil || v.Outcome == events.Skipped {
			continue
		}
		found := events.EarlierVerdict{
			Outcome: v.Outcome, Reason: v.Reason, GainPct: v.GainPct, Pairs: v.Pairs,
			Failure: bootFailure(b.old.OfVariant(variant.Name)), AnswersHeld: b.answersHeld(v), OnRecipe: onRecipe,
		}
		if !variant.Searched() {
			found.Variant = b.nameOf(variant.Variant)
			found.InRecipe = v.Outcome == events.Keep && b.wholeRecipe
			found.Settled = b.settles(variant.Variant, v)
		}
		if b.space != nil {
			settings, rest := b.locate(*v.Launch)
			if _, stackRest := b.locate(stack); rest == stackRest || v.Outcome == events.Keep {
				found.Settings = settings
			}
		}
		found.Stale = b.outdated(found)
		if found.Variant != nil || found.Settings != nil {
			b.record.Verdicts = append(b.record.Verdicts, found)
		}
		if v.Outcome == events.Keep && !b.was.TestsRegression() {
			stack, onRecipe = *v.Launch, true
		}
	}
}

// bootFailure returns why a candidate never became ready. No request had been sent, so it cannot quote one.
func bootFailure(attempts []*sharedstate.Attempt) *events.Failure {
	for _, a := range attempts {
		if f := a.LaunchFailure(events.Candidate); f != nil && !a.Side(events.Candidate).Ready.Known() {
			return &events.Failure{Cause: f.Cause, Detail: text(f.Detail)}
		}
	}
	return nil
}

// answersHeld is nil where a verdict's checks of the answers settled nothing.
func (b *borrower) answersHeld(v *events.VerdictReached) *bool {
	if passed, failed := rules.AnswersFound(b.old.Plan(), v); passed || failed {
		return &passed
	}
	return nil
}

// settles reports whether a variant failed or clearly lost, for a cause that only the plan or the conditions can remove.
// Another program, image or file may have been mended since, and the baseline's version would not show it.
func (b *borrower) settles(variant events.Variant, v *events.VerdictReached) bool {
	namesFile := strings.Contains(search.Describe(variant), "/")
	if !b.tunes() || variant.Command != nil || variant.Container != nil || namesFile && v.Reason != events.Reason(events.OutOfMemory) {
		return false
	}
	switch v.Reason {
	case events.Regressed, events.BothAxesRegressed, events.LimitExceeded, events.GuardExceeded, events.Tradeoff, events.AccuracyDrop, events.FidelityDrop:
		return true
	case events.GainBelowThreshold: // One launch can be unlucky.
		return v.Pairs > 0 || v.GainIntervalPct != nil && v.GainIntervalPct[1] < b.was.Grading.MinGainPct
	}
	return events.Cause(v.Reason).BlamesLaunch()
}

// outdated reports whether an edit of the plan may have changed a verdict.
func (b *borrower) outdated(v events.EarlierVerdict) bool {
	was, now := b.was.Server, b.plan.Server
	switch {
	case !b.sameLine:
		return true
	case v.Reason == events.Reason(events.NotReady):
		return was.ReadyTimeout != now.ReadyTimeout || !alike(was.StallTimeout, now.StallTimeout)
	case v.Failure != nil:
		return false
	}
	return !b.sameLoad || !b.sameChecks && v.AnswersHeld != nil
}

// inherit records what the earlier session had borrowed itself, in the terms of the new plan.
func (b *borrower) inherit() {
	before := b.was.Earlier
	if before == nil {
		return
	}
	changed := b.old.Baseline.Known() && !b.old.LikeEarlier()
	relabel := b.relabeller()
	_, base := relabel(map[string]string{})
	type group struct {
		was  int
		rest string
	}
	groups := map[group]int{}
	for _, l := range before.Launches {
		settings, rest := relabel(l.Settings)
		if settings == nil || !b.sameObjective() {
			continue
		}
		key := group{l.Group, rest}
		if groups[key] == 0 {
			groups[key] = len(groups) + 1
		}
		l.Settings, l.Group, l.Stale = settings, groups[key], l.Stale || changed || !b.sameLine || !b.sameLoad
		b.record.Launches = append(b.record.Launches, l)
	}
	stack, _ := b.recipeVariants()
	recipeStands := before.Recipe == nil || slices.ContainsFunc(stack, named(*before.Recipe))
	for _, v := range before.Verdicts {
		variant, known := b.old.Variant(ptr.Value(v.Variant))
		if v.Variant = nil; known {
			v.Variant = b.nameOf(variant.Variant)
		}
		var rest string
		if v.Settings, rest = relabel(v.Settings); rest != base {
			v.Settings = nil
		}
		v.InRecipe, v.Settled = v.InRecipe && recipeStands && b.wholeRecipe, v.Settled && b.tunes() && (recipeStands || !v.OnRecipe)
		v.Stale = v.Stale || changed || b.outdated(v)
		if v.Variant != nil || v.Settings != nil {
			b.record.Verdicts = append(b.record.Verdicts, v)
		}
	}
}

// relabeller returns a function that locates the earlier plan's labels among the new levers. It gives nil where it cannot.
func (b *borrower) relabeller() func(map[string]string) (settings map[string]string, rest string) {
	if b.space == nil || b.was.Search == nil {
		return func(map[string]string) (map[string]string, string) { return nil, "" }
	}
	return func(labels map[string]string) (map[string]string, string) {
		if labels == nil {
			return nil, ""
		}
		launch := b.was.Server.Baseline
		for _, lever := range b.was.Search.Levers {
			label, set := labels[lever.Name]
			if i := slices.IndexFunc(lever.Settings, func(s events.Setting) bool { return s.Label == label }); set && i >= 0 {
				var err error
				if launch, err = b.apply(launch, search.AsVariant(lever.Settings[i])); err != nil {
					return nil, ""
				}
			}
		}
		return b.locate(launch)
	}
}

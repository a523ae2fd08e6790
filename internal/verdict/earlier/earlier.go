// Package earlier works out what a new session borrows from an earlier one: which variants to try, and what to tell the search.
//
// [Borrow] is pure, and runs once, before the new session starts. The earlier session may be someone else's, so nothing
// of it reaches a launch unless the new plan has the same setting, or would accept it in a proposal.
package earlier

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/verdict/search"
	"gainsay/projections/sharedstate"
)

const (
	// mostLeftOut bounds the sentences on what was left out, and mostText the characters of any borrowed text.
	mostLeftOut = 20
	mostText    = 400
	// mostConditionsBytes is far more than any real version, hardware and model take. Longer ones count as unknown.
	mostConditionsBytes = 16 << 10
)

type borrower struct {
	old *sharedstate.State
	// was is the earlier plan, and plan the new one. Every launch is read by the new plan's syntax.
	was, plan *events.Plan
	record    *events.Earlier
	// space is nil unless the new plan has a search that the earlier launches can inform.
	space *search.Space
	// names maps each change that the new plan's variants make to the first that makes it.
	names map[string]string
	// own holds the settings of the new plan's variants and levers.
	own map[[2]string]bool
	// sameLine, sameLoad and sameChecks say which parts of the plan have not been edited.
	sameLine, sameLoad, sameChecks bool
	// wholeRecipe says that every change of the earlier recipe is in the new baseline or in its first variant.
	wholeRecipe bool
	// searchesFrom says that the recipe is left to the search, as its first probe.
	searchesFrom bool
}

// Borrow returns the plan as a continuation of a session that measured a workload. The earlier recipe becomes its first variant or probe,
// what was unproven gets more pairs, and the rest is recorded in [events.Plan.Earlier].
func Borrow(old *sharedstate.State, plan events.Plan) events.Plan {
	b := &borrower{old: old, was: &old.Started.Data.Plan, plan: &plan, names: map[string]string{}, own: map[[2]string]bool{}}
	b.record = &events.Earlier{
		Session: old.Session, Name: text(b.was.Name), Simulated: old.Simulated, Conditions: old.Conditions(),
		LeftOut: []string{}, Launches: []events.EarlierLaunch{}, Verdicts: []events.EarlierVerdict{},
	}
	plan.Variants, plan.Earlier = slices.Clone(plan.Variants), b.record
	if old.Baseline.Known() {
		b.record.NoisePct = old.Baseline.Data.NoisePct
	} else if before := b.was.Earlier; before != nil {
		b.record.Conditions, b.record.NoisePct = before.Conditions, before.NoisePct
	}
	if len(encode(b.record.Conditions)) > mostConditionsBytes {
		b.record.Conditions = events.Conditions{}
	}
	b.compare()
	if plan.Search != nil && plan.Server.Baseline.Engine == b.was.Server.Baseline.Engine {
		b.space = search.NewSpace(plan.Server, plan.Search.Levers)
	}
	b.index()
	b.reopen(b.carryRecipe())
	b.inherit()
	b.launches()
	b.verdicts()
	b.trim()
	return plan
}

// OwnPlan returns the plan that a session started with, less the recipe and the record that it had borrowed.
func OwnPlan(old *sharedstate.State) events.Plan {
	plan := old.Started.Data.Plan
	plan.Variants = slices.DeleteFunc(slices.Clone(plan.Variants), func(v events.Variant) bool { return plan.Earlier.IsRecipe(v.Name) })
	plan.Earlier = nil
	return plan
}

// compare finds what has been edited. More pairs or another budget change no finding.
func (b *borrower) compare() {
	was, now := *b.was, *b.plan
	was.Grading.MaxPairs, now.Grading.MaxPairs = 0, 0
	b.sameLine = b.fingerprint(was.Server.Baseline) == b.fingerprint(now.Server.Baseline)
	b.sameLoad = alike(was.Workload, now.Workload) && alike(was.Grading, now.Grading)
	b.sameChecks = alike(was.Accuracy, now.Accuracy) && alike(was.Fidelity, now.Fidelity)
}

// alike compares values as they are stored.
func alike(a, b any) bool { return bytes.Equal(encode(a), encode(b)) }

func encode(v any) []byte {
	data, _ := json.Marshal(v) //nolint:errchkjson // The payloads of events always encode.
	return data
}

func (b *borrower) fingerprint(l events.Launch) string { return recipe.Fingerprint(b.plan.Server, l) }

func (b *borrower) apply(l events.Launch, v events.Variant) (events.Launch, error) {
	launch, _, err := recipe.Apply(b.plan.Server, l, v)
	return launch, err
}

// index notes what the new plan itself asks for.
func (b *borrower) index() {
	base := b.plan.Server.Baseline
	changes := slices.Clone(b.plan.Variants)
	for _, v := range slices.Backward(changes) {
		b.names[b.change(v)] = v.Name
	}
	delete(b.names, "")
	if b.plan.Search != nil {
		for _, lever := range b.plan.Search.Levers {
			for _, setting := range lever.Settings {
				changes = append(changes, search.AsVariant(setting))
			}
		}
	}
	before := recipe.Settings(b.plan.Server, base)
	for _, v := range changes {
		if launch, err := b.apply(base, v); err == nil {
			after := recipe.Settings(b.plan.Server, launch)
			for _, name := range differing(before, after) {
				b.own[[2]string{name, after[name]}] = true
			}
		}
	}
}

// change identifies a variant by what it does to the new baseline, whatever its name. It is empty for one that does nothing there.
func (b *borrower) change(v events.Variant) string {
	base := b.plan.Server.Baseline
	launch, err := b.apply(base, v)
	if err != nil || b.fingerprint(launch) == b.fingerprint(base) {
		return ""
	}
	return b.fingerprint(launch)
}

// nameOf returns the new plan's name for an earlier variant, or nil.
func (b *borrower) nameOf(v events.Variant) *string {
	if name, found := b.names[b.change(v)]; found {
		return &name
	}
	return nil
}

func (b *borrower) leaveOut(format string, args ...any) {
	switch left := &b.record.LeftOut; {
	case len(*left) < mostLeftOut:
		*left = append(*left, text(fmt.Sprintf(format, args...)))
	case len(*left) == mostLeftOut:
		*left = append(*left, "more changes than can be listed")
	}
}

// text makes borrowed words safe to store and print.
func text(s string) string { return fmt.Sprintf("%.*s", mostText, wording.Printable(s)) }

// trim drops the oldest launches and verdicts until the record is within its bound. Verdicts on the plan's variants go last.
func (b *borrower) trim() {
	r := b.record
	for len(encode(r)) > events.MaxEarlierBytes && len(r.Launches)+len(r.Verdicts) > 0 {
		tenth := func(n int) int { return (n + 9) / 10 }
		r.Launches = r.Launches[tenth(len(r.Launches)):]
		unnamed := func(v events.EarlierVerdict) bool { return v.Variant == nil }
		drop, namedToo := tenth(len(r.Verdicts)), len(r.Launches) == 0 && !slices.ContainsFunc(r.Verdicts, unnamed)
		r.Verdicts = slices.DeleteFunc(r.Verdicts, func(v events.EarlierVerdict) bool {
			if drop == 0 || !namedToo && !unnamed(v) {
				return false
			}
			drop--
			return true
		})
	}
}

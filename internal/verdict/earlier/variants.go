package earlier

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/verdict/rules"
	"gainsay/internal/verdict/search"
)

const (
	// recipeName is the name of the variant that holds the earlier recipe.
	recipeName = "earlier-recipe"
	// mostReopened bounds the unproven variants that are added to a plan which does not have them.
	mostReopened = 8
	// mostPairs is the most that a plan may set max_pairs to.
	mostPairs = 200
)

// tunes reports whether both sessions stack changes to a launch. In a regression test each variant is the user's own question.
func (b *borrower) tunes() bool {
	return !b.was.TestsRegression() && !b.plan.TestsRegression() && !b.was.Server.IsRunning() && !b.plan.Server.IsRunning()
}

// recipeVariants returns the earlier session's stack. If that is empty, a recipe that it had borrowed and left open takes its place.
func (b *borrower) recipeVariants() (stack []events.Variant, best events.Launch) {
	for _, name := range b.old.Stack {
		kept, _ := b.old.Variant(name)
		stack = append(stack, kept.Variant)
	}
	if all := b.old.Variants; len(stack) == 0 && len(all) > 0 && all[0].Origin() == events.FromEarlier && b.isOpen(0) {
		if launch, err := b.apply(b.old.Best, all[0].Variant); err == nil {
			return []events.Variant{all[0].Variant}, launch
		}
	}
	return stack, b.old.Best
}

// carryRecipe puts the earlier recipe's changes first among the variants, and returns the launch that they make of the new baseline.
func (b *borrower) carryRecipe() events.Launch {
	base := b.plan.Server.Baseline
	stack, best := b.recipeVariants()
	if len(stack) == 0 || !b.tunes() {
		return base
	}
	v, launch, whole := b.carry("the recipe", stack, b.was.Server.Baseline, best, base)
	if b.wholeRecipe = whole; b.fingerprint(launch) == b.fingerprint(base) {
		if whole {
			b.leaveOut("the recipe: your line already has its changes")
		}
		return base
	}
	if b.searchesFrom = whole && b.isForSearch(launch); b.searchesFrom {
		return base
	}
	v.Name = b.freeName(recipeName)
	if len(b.old.Stack) == 0 {
		v.MaxPairs = b.pairsFor(0)
	}
	b.plan.Variants, b.record.Recipe = slices.Insert(b.plan.Variants, 0, v), &v.Name
	return launch
}

// isForSearch reports whether the search can start from a kept recipe, which is better than proving it as it stands.
// That takes a recipe of nothing but levers, and nothing that would have to be tried on top of it before the search begins.
func (b *borrower) isForSearch(launch events.Launch) bool {
	if b.space == nil || b.space.VariesLayout() || len(b.plan.Variants) > 0 || len(b.old.Stack) == 0 {
		return false
	}
	for i, old := range b.old.Variants {
		if !old.Searched() && b.isOpen(i) {
			return false
		}
	}
	settings, rest := b.locate(launch)
	kept, _ := b.locate(b.old.Best)
	_, base := b.locate(b.plan.Server.Baseline)
	return rest == base && maps.Equal(settings, kept)
}

// isOpen reports whether the earlier variant at that index got no verdict, ran out of time, or ended unproven.
func (b *borrower) isOpen(index int) bool {
	return index >= len(b.old.Verdicts) || b.old.Verdicts[index].Data.Reason == events.OutOfBudget || rules.LacksPairs(b.old.Verdicts[index].Data)
}

// pairsFor returns the limit on pairs for the earlier variant at that index, or nil where the plan's own is as high.
// An unproven variant gets twice as many as before, or as many as its verdict said that it would take.
func (b *borrower) pairsFor(index int) *int {
	before := b.old.Variants[index].MaxPairs
	pairs := ptr.Value(before)
	if index < len(b.old.Verdicts) && rules.LacksPairs(b.old.Verdicts[index].Data) {
		v := b.old.Verdicts[index].Data
		pairs = max(2*ptr.Or(before, b.was.Grading.MaxPairs), v.Pairs+ptr.Value(ptr.Value(v.Test).MorePairs))
	}
	if pairs = min(pairs, mostPairs); pairs <= b.plan.Grading.MaxPairs {
		return nil
	}
	return &pairs
}

// reopen gives more pairs to the plan's variants that ended unproven, and adds the open ones that the plan does not have.
// Of the search's own, only the latest since the last KEEP is worth its launches.
func (b *borrower) reopen(onto events.Launch) {
	var added []events.Variant
	searchDone := b.searchesFrom
	for i, old := range slices.Backward(b.old.Variants) {
		searchDone = searchDone || slices.Contains(b.old.Stack, old.Name)
		if old.Origin() == events.FromProbe || old.Searched() && searchDone {
			continue
		}
		searchDone = searchDone || old.Searched()
		if !b.isOpen(i) || old.Origin() == events.FromEarlier && len(b.old.Stack) == 0 {
			continue
		}
		if name := b.nameOf(old.Variant); name != nil {
			b.plan.Variants[slices.IndexFunc(b.plan.Variants, named(*name))].MaxPairs = b.pairsFor(i)
			continue
		}
		// A variant that has been taken out of the plan comes back only if it had shown some promise.
		dropped := old.Origin() == events.FromPlan && (i >= len(b.old.Verdicts) || !rules.LacksPairs(b.old.Verdicts[i].Data))
		to, err := b.apply(b.old.Best, old.Variant)
		if dropped || err != nil || !b.tunes() {
			continue
		}
		what := fmt.Sprintf("the unproven variant %q", old.Name)
		if len(added) == mostReopened {
			b.leaveOut("%s: only the last %d are tried again", what, mostReopened)
			continue
		}
		if v, launch, whole := b.carry(what, []events.Variant{old.Variant}, b.old.Best, to, onto); whole && b.fingerprint(launch) != b.fingerprint(onto) {
			v.Name, v.MaxPairs = fmt.Sprintf("earlier-%.60s", text(old.Name)), b.pairsFor(i)
			added = append(added, v)
		}
	}
	for _, v := range slices.Backward(added) {
		v.Name = b.freeName(v.Name)
		b.plan.Variants = append(b.plan.Variants, v)
	}
}

func named(name string) func(events.Variant) bool {
	return func(v events.Variant) bool { return v.Name == name }
}

func (b *borrower) freeName(wanted string) string {
	name := wanted
	for n := 2; slices.ContainsFunc(b.plan.Variants, named(name)); n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	return name
}

// carry returns a variant that makes to onto the changes that the earlier variants made between two launches, and the launch
// that results. It says what it leaves out: a setting that the user has since changed, and whatever the new plan does not allow.
func (b *borrower) carry(what string, variants []events.Variant, from, to, onto events.Launch) (v events.Variant, launch events.Launch, whole bool) {
	v = events.Variant{ArgsMode: recipe.Append, ExtraArgs: []string{}, ExtraEnvs: map[string]string{}, RemoveArgs: [][]string{}, UnsetEnvs: []string{}}
	program := v
	for _, old := range variants {
		if old.Command != nil {
			program.Command, program.Engine = old.Command, old.Engine
		}
		if program.GPUs = cmp.Or(old.GPUs, program.GPUs); program.Container == nil {
			program.Container = old.Container
		} else {
			program.Container = recipe.MergeContainer(program.Container, old.Container)
		}
	}
	from, fromErr := b.apply(from, program)
	started, ontoErr := b.apply(onto, program)
	if err := cmp.Or(b.checkProgram(program), fromErr, ontoErr); err != nil {
		b.leaveOut("%s: %v", what, err)
		return v, onto, false
	}
	if started.Engine != to.Engine {
		b.leaveOut("%s: it is for %s, and your line runs %s", what, to.Engine, started.Engine)
		return v, onto, false
	}
	v, launch, whole = program, started, true
	server := b.plan.Server
	before, after, now := recipe.Settings(server, from), recipe.Settings(server, to), recipe.Settings(server, started)
	for _, name := range differing(before, after) {
		if now[name] == after[name] {
			continue
		}
		change := recipe.CopySetting(server, name, to, launch)
		next, err := b.apply(launch, change)
		switch {
		case now[name] != before[name]:
			err = errors.New("your line has changed it since")
		case err != nil:
		case recipe.Settings(server, next)[name] == now[name]:
			err = errors.New("the plan's deny_args lists it")
		case !b.own[[2]string{name, after[name]}]:
			err = b.checkForeign(name, launch, change)
		}
		if err != nil {
			b.leaveOut("%s of %s: %v", name, what, err)
			whole = false
			continue
		}
		launch, v.ExtraArgs = next, append(v.ExtraArgs, change.ExtraArgs...)
		v.RemoveArgs, v.UnsetEnvs = append(v.RemoveArgs, change.RemoveArgs...), append(v.UnsetEnvs, change.UnsetEnvs...)
		maps.Copy(v.ExtraEnvs, change.ExtraEnvs)
	}
	v.Note = search.Describe(v)
	return v, launch, whole
}

// checkProgram refuses another command or container, unless a variant of the new plan has the same, or it would pass as a proposal.
func (b *borrower) checkProgram(program events.Variant) error {
	for _, v := range b.plan.Variants {
		if slices.Equal(v.Command, program.Command) && alike(v.Engine, program.Engine) {
			program.Command, program.Engine = nil, nil
		}
	}
	if program.Container != nil && b.hasContainer(*program.Container) {
		program.Container = nil
	}
	switch {
	case ptr.Or(program.GPUs, 1) < 1:
		return errors.New("its number of GPUs is below 1")
	case program.Command == nil && program.Container == nil:
		return nil
	case !b.sameLine || b.plan.Server.Baseline.Engine == engine.Script:
		return errors.New("it has a command or a container of its own, which no variant of your plan has")
	}
	return cmp.Or(recipe.CheckProposal(b.plan, program), recipe.CheckServesAll(b.plan, b.plan.Server.Baseline, program))
}

// hasContainer reports whether the new plan gives each part of a container, in its baseline or in a variant. A stack may have merged several.
func (b *borrower) hasContainer(c events.Container) bool {
	own := []*events.Container{b.plan.Server.Baseline.Container}
	for _, v := range b.plan.Variants {
		own = append(own, v.Container)
	}
	given := func(same func(*events.Container) bool) bool {
		return slices.ContainsFunc(own, func(o *events.Container) bool { return o != nil && same(o) })
	}
	return (c.Runtime == nil || given(func(o *events.Container) bool { return alike(o.Runtime, c.Runtime) })) &&
		(c.Image == "" || given(func(o *events.Container) bool { return o.Image == c.Image })) &&
		(c.RunArgs == nil || given(func(o *events.Container) bool { return slices.Equal(o.RunArgs, c.RunArgs) })) &&
		(c.Managed == nil || given(func(o *events.Container) bool { return slices.Equal(o.Managed, c.Managed) }))
}

// checkForeign holds a setting that the new plan does not have to the rules for proposals.
func (b *borrower) checkForeign(name string, stack events.Launch, change events.Variant) error {
	switch {
	case !argv.IsFlag(name) && !argv.IsVariableName(name):
		return errors.New("it is neither a flag nor a variable")
	case stack.Engine == engine.Script && recipe.SetsScriptLoad(name):
		return errors.New("it belongs to the script's workload")
	}
	return cmp.Or(recipe.CheckProposal(b.plan, change), recipe.CheckServesAll(b.plan, stack, change))
}

// differing returns the names of the settings that are not the same in both, in order.
func differing(a, b map[string]string) []string {
	either := maps.Clone(a)
	maps.Copy(either, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(either)), func(name string) bool { return a[name] == b[name] })
}

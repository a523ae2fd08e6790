package decide

import (
	"fmt"
	"slices"

	"gainsay/events"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
	"gainsay/projections/sharedstate"
)

// Oversteps says why the search could not have recorded this next, or is empty. Which
// point it picks is its own affair, but not when it speaks or what it may change.
func Oversteps(s *sharedstate.State, p events.Payload) string {
	d := newDecider(s, s.Plan())
	queued, _ := p.(*events.VariantQueued)
	switch {
	case d.plan.Search == nil:
		return "the plan has no search"
	case !d.searching():
		return "the search was not running"
	case queued != nil && queued.Origin != events.FromProbe && queued.Origin != events.FromSearch:
		return fmt.Sprintf("the search queues no variant of the origin %q", queued.Origin)
	case slices.ContainsFunc(s.Pending(), func(v sharedstate.Variant) bool { return v.Origin() != events.FromProbe }):
		return "the search had to wait for a verdict"
	case queued != nil && !d.withinSpace(queued.Variant):
		return "it changes more than the search's levers"
	}
	return ""
}

// withinSpace reports whether a variant sets only what the levers, the baseline and the stack's variants do.
func (d decider) withinSpace(v events.Variant) bool {
	base := d.plan.Server.Baseline
	e, _ := engine.Get(base.Engine) // the plan has checked the name
	settings := func(words []string, env map[string]string) (all []string) {
		_, flags := e.Spelling.Flags(words)
		for _, f := range flags {
			all = append(all, e.Spelling.Meaning([]argv.Flag{f})...)
		}
		for name, value := range env {
			all = append(all, name+"="+value)
		}
		return all
	}
	flagsOf := func(command []string) []string { return argv.Line{Flags: e.Spelling.Parse(command).Flags}.Words() }

	known := slices.Concat(settings(flagsOf(base.Argv), base.Env), settings(base.EnvArgs, nil))
	for _, lever := range d.plan.Search.Levers {
		for _, setting := range lever.Settings {
			known = append(known, settings(setting.Args, setting.Env)...)
		}
	}
	for _, name := range d.s.Stack {
		kept, _ := d.s.Variant(name)
		known = slices.Concat(known, settings(kept.ExtraArgs, kept.ExtraEnvs), settings(flagsOf(kept.Command), nil))
	}
	return len(v.Command) == 0 && v.Engine == nil && v.GPUs == nil && v.Container == nil && v.ArgsMode != recipe.Replace &&
		!slices.ContainsFunc(settings(v.ExtraArgs, v.ExtraEnvs), func(s string) bool { return !slices.Contains(known, s) })
}

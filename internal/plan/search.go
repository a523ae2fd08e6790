package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/load/workload"
	"gainsay/internal/machine/host"
	"gainsay/internal/plan/catalogue"
	"gainsay/internal/plan/flaglist"
	"gainsay/internal/verdict/search"
)

// maxSettings bounds a space, and with it the time that choosing a probe takes.
const maxSettings = 200

// search fixes the levers, so that a resume never asks the engine or the host again.
func (r *resolver) search(ctx context.Context, said *Search) error {
	if r.Plan.Grading.Mode == events.ModeRegression {
		return atKey("search", "Remove it, or set grading.mode to tune.", "regression mode tests the variants that it is given, and does not search")
	}
	var levers []events.Lever
	for i, values := range slices.Concat(said.Flags, said.Env) {
		lever, err := r.lever(values, i >= len(said.Flags))
		if err != nil {
			return err
		}
		if j := slices.IndexFunc(levers, func(l events.Lever) bool { return r.sameKnob(l.Name, lever.Name) }); j >= 0 {
			return atKey("search.flags", "List all the values under one spelling.", "%s and %s are the same flag", levers[j].Name, lever.Name)
		}
		levers = append(levers, lever)
	}
	if said.Auto {
		known := r.catalogue(ctx)
		if len(known) == 0 && len(levers) == 0 {
			return atKey("search", "Name the engine in server.engine, or give a space: search: {flags: {--threads: [4, 8]}}", "the catalogue has nothing for this launch of the engine %s", r.engine.Name)
		}
		for _, own := range levers {
			known = slices.DeleteFunc(known, func(l events.Lever) bool { return r.turns(l, own.Name) })
		}
		levers = append(levers, known...)
	}
	levers = slices.DeleteFunc(levers, func(l events.Lever) bool { return len(l.Settings) == 0 })
	settings := 0
	for _, l := range levers {
		settings += len(l.Settings)
	}
	switch {
	case settings == 0:
		return atKey("search", "List values other than the baseline's own, of flags that server.deny_args allows.", "there is nothing to search")
	case settings > maxSettings:
		return atKey("search", "A few values, well apart, tell the search more than many close ones.", "the space has %d values, and the limit is %d", settings, maxSettings)
	}
	r.Plan.Search = &events.Search{Levers: levers}
	return nil
}

// turns reports whether one of the catalogue's levers is about a flag or variable.
// A flag that a setting only brings along, as slots bring their context, does not count.
func (r *resolver) turns(l events.Lever, knob string) bool {
	return slices.ContainsFunc(l.Settings, func(s events.Setting) bool {
		if flags := slices.Concat(s.Args, s.Remove); len(flags) > 0 {
			return r.sameKnob(flags[0], knob)
		}
		_, sets := s.Env[knob]
		return sets
	})
}

// sameKnob reports whether two names are of one variable, or of one flag or its negation.
func (r *resolver) sameKnob(a, b string) bool {
	_, flags := r.engine.Spelling.Flags([]string{a, b})
	return a == b || len(flags) == 2 && strings.Replace(flags[0].Name, "--no-", "--", 1) == strings.Replace(flags[1].Name, "--no-", "--", 1)
}

func (r *resolver) catalogue(ctx context.Context) []events.Lever {
	server := r.Plan.Server
	situation := catalogue.Situation{Server: server, Workload: *r.Plan.Workload, Grading: r.Plan.Grading, Accuracy: r.Plan.Accuracy}
	if !r.Elsewhere && server.URL == nil && len(server.Requires.Labels) == 0 {
		situation.Host, situation.PhysicalCores = new(host.Describe(ctx)), host.PhysicalCores(ctx)
	}
	if !r.Elsewhere {
		var err error
		if situation.Flags, err = flaglist.OfBaseline(ctx, &r.Plan, r.Environ, r.Progress); err != nil {
			r.notef("search: %v", err) // The catalogue's own note says what that costs.
		}
	}
	levers, notes := catalogue.Levers(situation)
	for _, note := range notes {
		r.notef("search: %s", note)
	}
	return levers
}

// lever leaves out the values that change nothing, and puts numbers in order.
func (r *resolver) lever(said Values, variable bool) (events.Lever, error) {
	key, base := join("search.flags", shown(said.Name)), r.Plan.Server.Baseline
	if variable {
		key = join("search.env", shown(said.Name))
	} else if !argv.IsFlag(said.Name) || strings.Contains(said.Name, "=") {
		return events.Lever{}, atKey(key, "Write the flag with its dashes and without a value. A variable belongs under search.env.", "this is not a flag's name")
	}
	lever, seen := events.Lever{Name: said.Name}, map[string]bool{recipe.Fingerprint(base): true}
	for _, value := range said.Values {
		setting, err := r.leverSetting(key, said.Name, value, variable)
		if err != nil {
			return lever, err
		}
		launch, _, err := recipe.Apply(r.Plan.Server, base, search.AsVariant(setting))
		if err != nil {
			return lever, under(key, err)
		}
		if recipe.Speculates(launch) && !recipe.Speculates(base) && workload.Textless(*r.Plan.Workload) {
			r.notef("search: %s is left out, because speculative decoding is unrepresentative on the random text of a %s workload", said.Name, r.Plan.Workload.Kind)
		} else if fingerprint := recipe.Fingerprint(launch); !seen[fingerprint] {
			seen[fingerprint], lever.Settings = true, append(lever.Settings, setting)
		}
	}

	if slices.ContainsFunc(lever.Settings, func(s events.Setting) bool { return !isNumber(s.Label) }) {
		return lever, nil
	}
	slices.SortFunc(lever.Settings, byNumber)
	// Where the baseline leaves the value to the engine, its place on the scale is unknown, and each value stands alone.
	if own, ok := r.baselineValue(said.Name); ok && isNumber(own) {
		below, _ := slices.BinarySearchFunc(lever.Settings, events.Setting{Label: own}, byNumber)
		lever.Below = &below
	}
	return lever, nil
}

// byNumber orders settings whose labels are numbers.
func byNumber(a, b events.Setting) int {
	x, _ := strconv.ParseFloat(a.Label, 64)
	y, _ := strconv.ParseFloat(b.Label, 64)
	return cmp.Compare(x, y)
}

func (r *resolver) baselineValue(name string) (string, bool) {
	base := r.Plan.Server.Baseline
	_, named := r.engine.Spelling.Flags([]string{name})
	if len(named) == 0 {
		value, ok := base.Env[name]
		return value, ok
	}
	return argv.Value(recipe.Flags(base), named[0].Name)
}

func (r *resolver) leverSetting(key, name string, value Value, variable bool) (s events.Setting, err error) {
	s = events.Setting{Label: strings.Join(value.Words, " "), Args: []string{}, Env: map[string]string{}, Remove: []string{}}
	switch {
	case variable:
		var env map[string]string
		env, err = r.variables("search.env", Variables{name: s.Label}, key, nil)
		maps.Copy(s.Env, env)
	case value.Switch == nil:
		s.Args, err = r.arguments(key, r.engine, &Words{List: append([]string{name}, value.Words...)})
	case *value.Switch:
		s.Args = []string{name}
	default:
		s.Remove = []string{name}
	}
	return s, err
}

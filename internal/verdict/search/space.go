// Package search suggests which launch to measure next, and which to test for a KEEP.
//
// It only proposes. Nothing here reaches a verdict, so its guesses are recorded
// and never have to be worked out again, and it may change between versions.
// It is pure: the same [Evidence] gives the same [Advice].
//
// Speed is a Bayesian regression on the levers and their pairs, in which each may have no effect at all. Failures and
// losses of accuracy are blamed on settings, alone or together. A probe is
// chosen for how much its result is expected to improve the final choice.
package search

import (
	"maps"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
)

// Point holds a level for each lever: 0 for what the baseline has, and otherwise the number of a setting, from 1.
type Point []int

func (p Point) with(lever, level int) Point {
	q := slices.Clone(p)
	q[lever] = level
	return q
}

func (p Point) key() string {
	var b strings.Builder
	for _, level := range p {
		b.WriteRune(rune(level))
	}
	return b.String()
}

// Space turns points into launches and back.
type Space struct {
	server   events.Server
	spelling argv.Spelling
	levers   []events.Lever
	// adopted counts the levers, at the end, that stand for kept variants.
	adopted int
	// changes holds what each lever's settings do, and clashes the pairs of settings that cannot both hold.
	changes [][]change
	clashes [][2]choice
}

type choice struct{ lever, level int }

// change maps the names of flags and variables to their meaning, which is empty for a removed flag.
type change map[string]string

// NewSpace returns the space of a plan's levers.
func NewSpace(server events.Server, levers []events.Lever) *Space {
	e, _ := engine.Recorded(server, server.Baseline.Engine) // the plan has checked the name
	s := &Space{server: server, spelling: e.Spelling}
	for _, l := range levers {
		s.add(l)
	}
	return s
}

func (s *Space) add(l events.Lever) {
	var changes []change
	for i, setting := range l.Settings {
		c := s.describe(setting.Args, setting.Env)
		_, removed := s.spelling.Flags(setting.Remove)
		for _, f := range removed {
			c[recipe.SwitchName(f)] = ""
		}
		for lever, others := range s.changes {
			for j, other := range others {
				if c.contradicts(other) {
					s.clashes = append(s.clashes, [2]choice{{lever, j + 1}, {len(s.levers), i + 1}})
				}
			}
		}
		changes = append(changes, c)
	}
	s.levers, s.changes = append(s.levers, l), append(s.changes, changes)
}

func (s *Space) describe(args []string, env map[string]string) change {
	c := change{}
	_, flags := s.spelling.Flags(args)
	for _, f := range flags {
		c[recipe.SwitchName(f)] = s.spelling.Meaning([]argv.Flag{f})[0]
	}
	for name, value := range env {
		c[name] = "=" + value
	}
	return c
}

func (c change) contradicts(other change) bool {
	for name, meaning := range c {
		if theirs, ok := other[name]; ok && theirs != meaning {
			return true
		}
	}
	return false
}

func (c change) sets(f argv.Flag) bool { return c[recipe.SwitchName(f)] != "" }

func (c change) holdsIn(launch change) bool {
	for name, meaning := range c {
		if launch[name] != meaning {
			return false
		}
	}
	return true
}

// Adopt makes a lever of a kept variant, so that the search can find out that it is better without it.
// It leaves out a variant that does more than add flags and variables, or that touches another lever.
func (s *Space) Adopt(v events.Variant) {
	own := s.describe(v.ExtraArgs, v.ExtraEnvs)
	if len(own) == 0 || len(v.RemoveArgs)+len(v.UnsetEnvs)+len(v.Command) > 0 || v.ArgsMode == recipe.Replace || v.GPUs != nil || v.Container != nil {
		return
	}
	for _, other := range slices.Concat(s.changes...) {
		for name := range own {
			if _, shared := other[name]; shared {
				return
			}
		}
	}
	s.adopted++
	s.add(events.Lever{Name: "variant " + v.Name, Settings: []events.Setting{{Label: "kept", Args: v.ExtraArgs, Env: v.ExtraEnvs}}})
}

func (s *Space) allows(p Point) bool {
	return !slices.ContainsFunc(s.clashes, func(c [2]choice) bool { return p[c[0].lever] == c[0].level && p[c[1].lever] == c[1].level })
}

// Labels names the settings of a point, by lever.
func (s *Space) Labels(p Point) map[string]string {
	labels := map[string]string{}
	for i, level := range p {
		if level > 0 {
			labels[s.levers[i].Name] = s.levers[i].Settings[level-1].Label
		}
	}
	return labels
}

// Point is the inverse of Labels.
func (s *Space) Point(labels map[string]string) Point {
	p := make(Point, len(s.levers))
	for i, l := range s.levers {
		if label, ok := labels[l.Name]; ok {
			p[i] = 1 + slices.IndexFunc(l.Settings, func(setting events.Setting) bool { return setting.Label == label })
		}
	}
	return p
}

// Locate splits a launch into the point that its settings make, and the rest, which is the launch with those settings undone.
func (s *Space) Locate(l events.Launch) (p Point, rest events.Launch) {
	p = make(Point, len(s.levers))
	if l.Engine != s.server.Baseline.Engine {
		return p, l
	}
	has, undo := s.describe(s.words(l), l.Env), events.Variant{ExtraEnvs: map[string]string{}}
	touched := change{}
	for i, changes := range s.changes {
		for j, c := range changes {
			if c.holdsIn(has) && (p[i] == 0 || len(c) > len(changes[p[i]-1])) {
				p[i] = j + 1
			}
		}
		if p[i] > 0 {
			maps.Copy(touched, changes[p[i]-1])
		}
	}
	for _, f := range s.flags(l) {
		if _, ok := touched[recipe.SwitchName(f)]; ok {
			undo.RemoveArgs = append(undo.RemoveArgs, []string{f.Written()})
		}
	}
	for _, f := range s.flags(s.server.Baseline) {
		if _, ok := touched[recipe.SwitchName(f)]; ok {
			undo.ExtraArgs = append(undo.ExtraArgs, f.Words...)
		}
	}
	for name := range touched {
		if value, ok := s.server.Baseline.Env[name]; ok {
			undo.ExtraEnvs[name] = value
		} else if _, ok := l.Env[name]; ok {
			undo.UnsetEnvs = append(undo.UnsetEnvs, name)
		}
	}
	rest, _, err := recipe.Apply(s.server, l, undo)
	if err != nil {
		return make(Point, len(s.levers)), l
	}
	return p, rest
}

// RestKey identifies what [Space.Locate] leaves of a launch. Two launches have the same key when they differ only in the levers.
func (s *Space) RestKey(rest events.Launch) string {
	rest.Argv, rest.EnvArgs, rest.Unset = slices.Concat(rest.Argv, rest.EnvArgs), nil, nil
	return recipe.Fingerprint(s.server, rest)
}

func (s *Space) flags(l events.Launch) []argv.Flag { return recipe.Flags(s.server, l) }

func (s *Space) words(l events.Launch) []string { return argv.Line{Flags: s.flags(l)}.Words() }

// Variant returns the least change that turns the stack into rest with the settings of p. It has no name yet.
func (s *Space) Variant(stack, rest events.Launch, p Point) (events.Variant, error) {
	target := rest
	for i, level := range p {
		if level == 0 {
			continue
		}
		var err error
		if target, _, err = recipe.Apply(s.server, target, AsVariant(s.levers[i].Settings[level-1])); err != nil {
			return events.Variant{}, err
		}
	}
	v := events.Variant{ArgsMode: recipe.Append, ExtraArgs: []string{}, ExtraEnvs: map[string]string{}, RemoveArgs: [][]string{}, UnsetEnvs: []string{}}
	have, want := s.flags(stack), s.flags(target)
	for _, f := range want {
		if !slices.ContainsFunc(have, s.sameAs(f)) {
			v.ExtraArgs = append(v.ExtraArgs, f.Words...)
		}
	}
	_, added := s.spelling.Flags(v.ExtraArgs)
	left, _ := s.spelling.Without(have, added)
	for _, f := range left {
		if !slices.ContainsFunc(want, s.sameAs(f)) {
			v.RemoveArgs = append(v.RemoveArgs, f.Words)
		}
	}
	for name, value := range target.Env {
		if was, ok := stack.Env[name]; !ok || was != value {
			v.ExtraEnvs[name] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(stack.Env)) {
		if _, ok := target.Env[name]; !ok {
			v.UnsetEnvs = append(v.UnsetEnvs, name)
		}
	}
	return v, nil
}

func (s *Space) sameAs(f argv.Flag) func(argv.Flag) bool {
	meaning := s.spelling.Meaning([]argv.Flag{f})
	return func(other argv.Flag) bool { return slices.Equal(meaning, s.spelling.Meaning([]argv.Flag{other})) }
}

// Describe gives a variant's change in a line, for people.
func Describe(v events.Variant) string {
	var parts, dropped []string
	if line := recipe.Shell(v.ExtraArgs, v.ExtraEnvs, nil); line != "" {
		parts = append(parts, line)
	}
	for _, words := range v.RemoveArgs {
		dropped = append(dropped, words[0])
	}
	if dropped = append(dropped, v.UnsetEnvs...); len(dropped) > 0 {
		parts = append(parts, "without "+strings.Join(dropped, ", "))
	}
	return strings.Join(parts, "; ")
}

// AsVariant returns the change that a setting makes.
func AsVariant(setting events.Setting) events.Variant {
	v := events.Variant{ExtraArgs: setting.Args, ExtraEnvs: setting.Env}
	for _, name := range setting.Remove {
		v.RemoveArgs = append(v.RemoveArgs, []string{name})
	}
	return v
}

package recipe

import (
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/argv"
)

// stated is what a launch says of one setting.
type stated struct {
	// name is the flag or variable that says it, and is empty if none does.
	name   string
	values []string
	flags  []argv.Flag
}

// statedIn reads the setting that has these names. A flag wins over a variable.
func statedIn(s argv.Spelling, flags []argv.Flag, env map[string]string, names []string) (out stated) {
	for _, f := range flags {
		name, key, dotted := strings.Cut(f.Name, ".")
		if !slices.Contains(names, name) {
			continue
		}
		if dotted {
			out.values = append(out.values, key)
		} else if !slices.Contains(s.Accumulate, name) {
			out = stated{}
		}
		out.name, out.values, out.flags = name, append(out.values, f.Values...), append(out.flags, f)
	}
	for _, name := range names {
		if out.name == "" && env[name] != "" {
			out = stated{name: name, values: []string{env[name]}}
		}
	}
	return out
}

// each returns the keys or names that a setting gives, one by one.
func (s stated) each(a events.Access) []string {
	if a.Separator != "," {
		return s.values
	}
	return strings.FieldsFunc(strings.Join(s.values, ","), func(c rune) bool { return c == ',' })
}

// inheritAccess gives a variant's own command the API key, served name and TLS of the stack, in its engine's spelling.
// Without them the recipe would be an open server at the user's address. It leaves out what the variant sets or removes itself.
func (d *draft) inheritAccess(server events.Server, stack events.Launch, v events.Variant) error {
	from, err := open(server, stack)
	if err != nil {
		return err
	}
	env, _ := changeEnv(stack, v)
	for _, source := range from.engine.Access {
		had := statedIn(from.engine.Spelling, from.flags(), env, source.Names)
		if had.name == "" || removes(from.engine.Spelling, v, had.name) {
			continue
		}
		var target events.Access
		if i := slices.IndexFunc(d.engine.Access, func(a events.Access) bool { return a.Of == source.Of }); i >= 0 {
			target = d.engine.Access[i]
		}
		// A variable that the stack's flag overrode does not take that flag's place.
		ownEnv := v.ExtraEnvs
		if had.flags == nil {
			ownEnv = env
		}
		if statedIn(d.engine.Spelling, d.flags(), ownEnv, target.Names).name != "" {
			continue
		}
		var words []string
		switch values := had.each(source); {
		case from.engine.Name == d.engine.Name:
			for _, f := range had.flags {
				words = append(words, f.Words...)
			}
		// A program that is not known may ignore the flag, and so stay open.
		case target.Of == "" || len(d.engine.Spelling.Programs) == 0:
			return errCannotInherit(had.name, "the engine %s is not known to take the %s that your line sets with %s", d.engine.Name, source.Of, had.name)
		case target.Separator == "" && len(values) > 1:
			return errCannotInherit(had.name, "the engine %s takes one %s, and your line gives several with %s", d.engine.Name, source.Of, had.name)
		case target.Separator == ",":
			words = []string{target.Names[0], strings.Join(values, ",")}
		default:
			words = append([]string{target.Names[0]}, values...)
		}
		if d.add(server, words) != nil {
			return errCannotInherit(had.name, "the command is a script given to sh -c, so it cannot be given the %s that your line sets with %s", source.Of, had.name)
		}
		d.notef("command: it inherits the %s, as %s", source.Of, words[0])
	}
	return nil
}

func removes(s argv.Spelling, v events.Variant, name string) bool {
	_, specs := s.Flags(slices.Concat(v.RemoveArgs...))
	return slices.ContainsFunc(specs, func(f argv.Flag) bool { return f.Name == name })
}

func errCannotInherit(name, format string, args ...any) error {
	key := "unset_envs"
	if argv.IsFlag(name) {
		key = "remove_args"
	}
	return badinput.Errorf("If the variant's command sees to that itself, or its recipe may go without, give the variant "+key+": ["+name+"].", format, args...)
}

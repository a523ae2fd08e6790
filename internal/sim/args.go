package sim

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
)

// arguments is a parsed command line, before its rules are applied.
type arguments struct {
	options
	flags *flagSet
	// given holds every flag's last value by name, the simulator's own too.
	given map[string]string
}

// flagName spells a flag as engines that treat _ as - would.
func flagName(s string) string {
	return strings.ReplaceAll(strings.TrimLeft(strings.TrimSpace(s), "-"), "_", "-")
}

func isFlag(arg string) bool {
	_, err := strconv.ParseFloat(arg, 64)
	return len(arg) > 1 && arg[0] == '-' && err != nil
}

// parseArgs does not use package flag's parser, because a flag that only an --effect rule declares has no type and may come
// before that rule.
func parseArgs(args []string) (*arguments, error) {
	a := &arguments{given: map[string]string{}}
	a.flags = newFlags(&a.options)
	var unknown [][]string
	for len(args) > 0 {
		name, value, joined := strings.Cut(args[0], "=")
		name = flagName(name)
		own, n := a.flags.Lookup(name), 1
		switch {
		case !isFlag(args[0]):
			unknown, args = append(unknown, args[:1]), args[1:]
			continue
		case own == nil:
			for n < len(args) && !isFlag(args[n]) {
				value = strings.TrimSpace(value + " " + args[n])
				n++
			}
			unknown = append(unknown, args[:n])
		case joined:
		case isToggle(own):
			value = "true"
		case len(args) == 1:
			return nil, errors.Newf("argument --%s: expected one argument", name)
		default:
			value, n = args[1], 2
		}
		if own != nil {
			if err := own.Value.Set(value); err != nil {
				return nil, errors.Wrapf(err, "argument --%s: invalid value", name)
			}
		}
		a.given[name], args = value, args[n:]
	}
	if unknown = slices.DeleteFunc(unknown, a.accepts); len(unknown) > 0 {
		return nil, errors.Newf("unrecognized arguments: %s", strings.Join(slices.Concat(unknown...), " "))
	}
	if a.drift != 0 && a.journal == "" {
		return nil, errors.New("argument --drift: needs --journal, which numbers the launches")
	}
	return a, nil
}

// accepts reports whether a flag that is not the simulator's own is allowed. words holds the flag and its values.
func (a *arguments) accepts(words []string) bool {
	name, _, _ := strings.Cut(words[0], "=")
	name = flagName(name)
	declares := func(e effect) bool {
		return slices.ContainsFunc(e.conditions, func(c condition) bool { return c.name == name })
	}
	return a.allowUnknown || isFlag(words[0]) && (slices.Contains(a.allowed, name) || slices.ContainsFunc(a.effects, declares))
}

package catalogue

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/verdict/search"
)

const (
	on  = "on"
	off = "off"
)

// narrow returns an entry's settings that suit this world. When there are none, reason says why, if that is worth a note.
func (w *world) narrow(e entry) (lever events.Lever, reason string) {
	lever = events.Lever{Name: e.name(), AltersAnswers: e.AltersAnswers}
	if !w.all(e.When) {
		return lever, ""
	}
	if i := slices.IndexFunc(e.Needs, func(c string) bool { return !w.holds(c) }); i >= 0 {
		return lever, unmet[e.Needs[i]]
	}
	current, below := w.current(e), 0
	for _, o := range w.options(e) {
		lower := e.Ordered && size(o.Value) < size(current)
		wrongSide := current != "" && (e.Only == "lower" && !lower || e.Only == "higher" && lower)
		if strings.EqualFold(o.Value, current) || wrongSide {
			continue
		}
		s := w.setting(e, o)
		if objection := w.objection(s); objection != "" {
			reason = objection
			continue
		}
		if lower {
			below++
		}
		lever.Settings = append(lever.Settings, s)
		w.sizedContext = w.sizedContext || slices.Contains(o.When, "lengths") || slices.Contains(e.Needs, "lengths")
	}
	if e.Ordered && current != "" {
		lever.Below = &below
	}
	return lever, reason
}

// options returns the values that apply, each once, with numbers worked out and ascending.
func (w *world) options(e entry) (options []option) {
	for _, o := range e.Values {
		if !w.all(o.When) {
			continue
		}
		if e.Ordered {
			o.Value = format(w.number(o.Value))
		}
		unknown := e.Ordered && o.Value == "0"
		if !unknown && !slices.ContainsFunc(options, func(other option) bool { return other.Value == o.Value }) {
			options = append(options, o)
		}
	}
	if e.Ordered {
		slices.SortFunc(options, func(a, b option) int { return cmp.Compare(size(a.Value), size(b.Value)) })
	}
	return options
}

// current returns the baseline's value, from its flags, its variables or the engine's default. It is "" when unknown.
func (w *world) current(e entry) string {
	value, said := w.said(e)
	// Engines write "choose for me" as 0, -1 or auto. SGLang's -1 for "no limit" has no place in the order either.
	if said && e.Ordered && size(value) <= 0 {
		if e.Variable == "" {
			return ""
		}
		said = false
	}
	if !said {
		value = w.unasked(e)
	}
	value = cmp.Or(e.Same[strings.ToLower(value)], value)
	if e.Ordered && value != "" {
		return format(size(value))
	}
	return value
}

// said returns the value that the baseline spells out.
func (w *world) said(e entry) (value string, found bool) {
	for _, f := range slices.Backward(w.baseline) {
		switch {
		case e.Flag == "":
		case f.Name == w.name(e.Flag) && len(f.Values) > 0:
			return f.Values[0], true
		case f.Name == w.name(e.Flag):
			return on, true
		case e.Negation != "" && f.Name == w.name(e.Negation):
			return off, true
		}
	}
	value = w.Server.Baseline.Env[e.Variable]
	if e.Switch && value != "" {
		if slices.Contains([]string{"0", "false", off, "disabled"}, strings.ToLower(value)) {
			return off, true
		}
		return on, true
	}
	return value, value != ""
}

// unasked returns the engine's default. The installed version's word on it comes before the catalogue's.
func (w *world) unasked(e entry) string {
	if e.Ordered && e.Flag != "" && w.Flags != nil {
		if f := w.Flags.Find(e.Flag); f != nil && size(f.Default) > 0 {
			return f.Default
		}
	}
	for _, o := range e.Defaults {
		switch {
		case !w.all(o.When):
		case !e.Ordered:
			return o.Value
		case w.number(o.Value) > 0:
			return format(w.number(o.Value))
		}
	}
	return ""
}

func (w *world) setting(e entry, o option) events.Setting {
	s := events.Setting{Label: cmp.Or(o.Label, o.Value), Args: []string{}, Env: map[string]string{}, Remove: []string{}}
	maps.Copy(s.Env, o.WithEnv)
	switch {
	case e.Flag == "":
		s.Env[e.Variable] = o.Value
	case !e.Switch:
		s.Args = append(s.Args, e.Flag, o.Value)
	case o.Value == on:
		s.Args = append(s.Args, e.Flag)
	case e.Negation != "":
		s.Args = append(s.Args, e.Negation)
	default:
		s.Remove = append(s.Remove, e.Flag)
	}
	s.Args = append(s.Args, w.fill(o.With, o.Value)...)
	return s
}

// objection says why a setting cannot be launched as it is meant, or is "".
func (w *world) objection(s events.Setting) string {
	if w.Flags != nil && !w.listed(s) {
		return "the installed version lacks it"
	}
	v := search.AsVariant(s)
	unrestricted := w.Server
	unrestricted.DenyArgs = nil
	meant, _, err := recipe.Apply(unrestricted, w.Server.Baseline, v)
	if err != nil {
		return "it would not reach the server through this command"
	}
	if allowed, _, err := recipe.Apply(w.Server, w.Server.Baseline, v); err != nil || recipe.Fingerprint(allowed) != recipe.Fingerprint(meant) {
		return "server.deny_args lists it"
	}
	return ""
}

func (w *world) listed(s events.Setting) bool {
	_, flags := w.engine.Spelling.Flags(s.Args)
	lacks := func(f argv.Flag) bool {
		known := w.Flags.Find(f.Words[0])
		return known == nil || known.TakesValue != (len(f.Values) > 0) || known.TakesValue && !known.Allows(f.Values[0])
	}
	unread := func(name string) bool { return !w.Flags.Reads(name) }
	return !slices.ContainsFunc(flags, lacks) && !slices.ContainsFunc(slices.Collect(maps.Keys(s.Env)), unread)
}

package argv

import (
	"slices"
	"strings"
)

// Hold undoes an edit, from before to after, of the flag that spec names, and reports whether there was one to undo.
// A spec without a value holds the flag as it was: it is not added, changed, negated or removed. A spec with a
// value only keeps that value from being added. Going back to what own has of the flag is always allowed.
func (s Spelling) Hold(own, before, after []Flag, spec Flag) (held []Flag, undone bool) {
	denied := func(f Flag) bool {
		// A value cannot get past by a prefix that the program would take for the flag.
		shortened := len(f.Values) > 0 && s.completion(f.Name) == spec.Name
		return (shortened || s.names(spec, f)) && f.hasValues(spec.Values)
	}
	related := func(f Flag) bool {
		return denied(f) || s.names(Flag{Name: spec.Name}, f) || f.group() == spec.group() || s.Dotted && strings.HasPrefix(spec.Name, f.Name+".")
	}
	meaning := func(flags []Flag, of func(Flag) bool) []string {
		return s.Meaning(slices.DeleteFunc(slices.Clone(flags), func(f Flag) bool { return !of(f) }))
	}
	now := meaning(after, denied)
	if slices.Equal(now, meaning(before, denied)) || len(now) > 0 && slices.Equal(now, meaning(own, denied)) || len(now) == 0 && len(spec.Values) > 0 {
		return after, false
	}
	held = slices.DeleteFunc(slices.Clone(after), related)
	for i, f := range before {
		if related(f) {
			held = slices.Insert(held, min(i, len(held)), f)
		}
	}
	return held, true
}

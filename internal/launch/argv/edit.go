package argv

import (
	"fmt"
	"slices"
	"strings"
)

// Remove drops each flag that spec names, with all of its operands. A spec with
// values drops only a flag that has them all, and notes say when it had more.
func (s Spelling) Remove(flags []Flag, spec Flag) (kept []Flag, notes []string) {
	for _, f := range flags {
		if !s.names(spec, f) || !f.hasValues(spec.Values) {
			kept = append(kept, f)
		} else if n := len(spec.Values); n > 0 && n < len(f.Values) {
			notes = append(notes, fmt.Sprintf("removed more than was named: %s went with all %d of its values, not %d", f.Written(), len(f.Values), n))
		}
	}
	return kept, notes
}

// names reports whether a spec is about a flag. With dotted flags, the spec --x also covers --x+, which
// extends its list, and unless the spec has a value, it covers keys such as --x.key.
func (s Spelling) names(spec, f Flag) bool {
	extension := f.Name == spec.Name+"+"
	key := len(spec.Values) == 0 && strings.HasPrefix(f.Name, spec.Name+".")
	return f.Name == spec.Name || s.Dotted && (extension || key)
}

func (f Flag) hasValues(values []string) bool {
	for _, want := range values {
		if !slices.ContainsFunc(f.Values, func(have string) bool { return normal(have) == normal(want) }) {
			return false
		}
	}
	return true
}

// Without drops the flags that one of extra overrides.
func (s Spelling) Without(flags, extra []Flag) (kept []Flag, notes []string) {
	for _, earlier := range flags {
		i := slices.IndexFunc(extra, func(f Flag) bool { return s.overrides(f, earlier) })
		if i < 0 {
			kept = append(kept, earlier)
		} else if strings.HasPrefix(extra[i].Name, earlier.Name+".") {
			notes = append(notes, fmt.Sprintf("%s replaces the whole of %s, as it does in the engine; give the full JSON to keep its other keys",
				extra[i].Written(), earlier.Written()))
		}
	}
	return kept, notes
}

// Merge adds extra in place of the flags that it overrides. It goes last, so
// that it also wins over a spelling that is not known here.
func (s Spelling) Merge(flags, extra []Flag) (merged []Flag, notes []string) {
	merged, notes = s.Without(flags, extra)
	for _, f := range extra {
		merged = append(merged, s.respell(f, merged))
	}
	return merged, notes
}

// respell writes a flag's name so that the program takes it as it was meant.
func (s Spelling) respell(f Flag, earlier []Flag) Flag {
	if name, value, attached := strings.Cut(f.Words[0], "="); attached && s.NoEquals {
		f.Words = slices.Concat([]string{name, value}, f.Words[1:])
	}
	// Dotted keys join one object only when their flag is spelled alike.
	if parent, _, dotted := strings.Cut(f.Name, "."); dotted && s.Dotted {
		if i := slices.IndexFunc(earlier, func(e Flag) bool { return strings.HasPrefix(e.Name, parent+".") }); i >= 0 {
			spelled, _, _ := strings.Cut(earlier[i].Words[0], ".")
			_, key, _ := strings.Cut(f.Words[0], ".")
			f.Words = slices.Concat([]string{spelled + "." + key}, f.Words[1:])
		}
	}
	return f
}

// Set replaces the first value of the flag with this main name, without moving the flag, and
// reports whether it was there.
func (s Spelling) Set(flags []Flag, name, value string) (edited []Flag, found bool) {
	edited = slices.Clone(flags)
	for i, f := range edited {
		if f.Name != name || len(f.Values) == 0 {
			continue
		}
		words := slices.Clone(f.Words)
		if strings.Contains(words[0], "=") {
			words[0] = f.Written() + "=" + value
		} else {
			words[1] = value
		}
		edited[i], found = s.respell(s.flag(words), nil), true
	}
	return edited, found
}

// Value returns the first value of the last flag that has one of these main names.
func Value(flags []Flag, names ...string) (string, bool) {
	for _, f := range slices.Backward(flags) {
		if slices.Contains(names, f.Name) && len(f.Values) > 0 {
			return f.Values[0], true
		}
	}
	return "", false
}

// Carry applies to other the same changes that turned base into changed. A flag that
// other already sets differently from base stays as other has it.
func (s Spelling) Carry(base, changed, other []Flag) []Flag {
	of := func(flags []Flag, group string) []Flag {
		return slices.DeleteFunc(slices.Clone(flags), func(f Flag) bool { return f.group() != group })
	}
	same := func(a, b []Flag) bool { return slices.Equal(s.Meaning(a), s.Meaning(b)) }
	carried := slices.Clone(other)
	done := map[string]bool{}
	for _, f := range slices.Concat(base, changed) {
		group := f.group()
		was, now := of(base, group), of(changed, group)
		if !done[group] && !same(was, now) && same(was, of(other, group)) {
			carried = append(slices.DeleteFunc(carried, func(f Flag) bool { return f.group() == group }), now...)
		}
		done[group] = true
	}
	return carried
}

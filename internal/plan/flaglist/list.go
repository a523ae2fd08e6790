// Package flaglist asks an installed engine which flags it takes, and checks a plan's launches against that list.
//
// It runs only a known engine's own program, with its help flag and none of the
// launch's arguments, so no server starts. A wrapper script, a container or a
// plan for other machines cannot be listed, which is no error.
package flaglist

import (
	"maps"
	"slices"
	"strings"

	"gainsay/internal/base/wording"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
)

// List is what one installed engine says that it takes.
type List struct {
	help     engine.Help
	spelling argv.Spelling
	// flags holds each flag under all of its names.
	flags     map[string]*Flag
	variables []string
}

// Flag is one entry of an engine's help.
type Flag struct {
	// Names holds its aliases and negations too.
	Names      []string
	TakesValue bool
	// Choices is empty unless the help enumerates the values.
	Choices []string
	// Default is empty unless the help gives it as a number.
	Default string

	// removal is what the help says of a flag that it lists only as removed.
	removal string
}

// Allows reports whether a value is among the choices, if there are any. It may be a list with commas.
func (f *Flag) Allows(value string) bool {
	return len(f.Choices) == 0 || !slices.ContainsFunc(strings.Split(value, ","), func(part string) bool {
		return !slices.ContainsFunc(f.Choices, func(choice string) bool { return strings.EqualFold(choice, part) })
	})
}

// Find returns the flag that the engine would take a word for, or nil.
func (l *List) Find(word string) *Flag {
	name := l.name(word)
	f := l.flags[name]
	if f == nil {
		if slices.Contains(l.help.Hidden, name) {
			return &Flag{Names: []string{name}, TakesValue: true}
		}
		if longer := l.completions(name); len(longer) == 1 {
			f = l.flags[longer[0]]
		}
	}
	if f != nil && f.removal != "" {
		return nil
	}
	return f
}

// Reads reports whether the help lists a variable. If the help lists no variables of that kind, the answer is true.
func (l *List) Reads(variable string) bool {
	prefix := l.help.VariablePrefix
	return prefix == "" || !strings.HasPrefix(variable, prefix) || slices.Contains(l.variables, variable)
}

// name returns a word's flag as the engine's parser looks it up.
func (l *List) name(word string) string {
	name, _, _ := strings.Cut(word, "=")
	if l.spelling.Dotted {
		name, _, _ = strings.Cut(name, ".")
	}
	if l.help.Underscores && strings.HasPrefix(name, "--") {
		return strings.ReplaceAll(name, "_", "-")
	}
	if short := name[:min(2, len(name))]; l.spelling.Attached[short] != "" && l.flags[name] == nil {
		if l.flags[short] != nil {
			return short
		}
		return l.spelling.Attached[short]
	}
	return name
}

// completions returns one name for each flag that an abbreviation could stand for.
func (l *List) completions(name string) (names []string) {
	if !l.help.Abbreviates || !strings.HasPrefix(name, "--") {
		return nil
	}
	for _, full := range slices.Sorted(maps.Keys(l.flags)) {
		known := func(other string) bool { return l.flags[other] == l.flags[full] }
		if strings.HasPrefix(full, name) && !slices.ContainsFunc(names, known) {
			names = append(names, full)
		}
	}
	return names
}

// advice says what to write in place of a flag that Find does not know.
func (l *List) advice(word string) string {
	const mostShown = 4
	name := l.name(word)
	if f := l.flags[name]; f != nil {
		return "Its help says: " + f.removal
	}
	if longer := l.completions(name); len(longer) > 1 {
		return "It is the start of several, such as " + strings.Join(longer[:min(len(longer), mostShown)], ", ") + "."
	}
	// The dashes in front would make every flag look a little like every other.
	bare, whole := []string{}, map[string]string{}
	for _, full := range slices.Sorted(maps.Keys(l.flags)) {
		if stem := strings.TrimLeft(full, "-"); l.flags[full].removal == "" {
			bare, whole[stem] = append(bare, stem), full
		}
	}
	stem := strings.ReplaceAll(strings.TrimLeft(name, "-"), "_", "-")
	// --ctx is short for --ctx-size, though it is one letter from -ctk.
	longer := slices.DeleteFunc(slices.Clone(bare), func(other string) bool { return !strings.HasPrefix(other, stem+"-") })
	if len(longer) > 0 && whole[stem] == "" {
		return suggestion(whole[slices.MinFunc(longer, func(a, b string) int { return len(a) - len(b) })], true)
	}
	best, near := wording.Nearest(stem, bare)
	return suggestion(whole[best], near)
}

func suggestion(best string, near bool) string {
	if near {
		return "Did you mean " + best + "?"
	}
	return "The nearest is " + best + "."
}

package recipe

import (
	"maps"
	"slices"

	"gainsay/events"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/container"
)

// Change is one difference between two launch lines.
type Change struct {
	// Name is a flag's main name or a variable's, or else program, argument, runtime or image. A flag of the container's
	// runtime has "run " in front.
	Name string `json:"name"`
	// Before and After are written for sh. Before is null for an addition, and After for a removal.
	Before *string `json:"before"`
	After  *string `json:"after"`
}

// Diff lists what differs between two launches, flag by flag. A flag that has only moved is no change.
func Diff(server events.Server, before, after events.Launch) []Change {
	var added []part
	removed := partsOf(server, before)
	for _, p := range partsOf(server, after) {
		if i := slices.Index(removed, p); i >= 0 {
			removed = slices.Delete(removed, i, i+1)
		} else {
			added = append(added, p)
		}
	}
	changes := []Change{}
	for _, old := range removed {
		c := Change{Name: old.name, Before: &old.text}
		if i := slices.IndexFunc(added, func(p part) bool { return p.name == old.name }); i >= 0 {
			c.After = new(added[i].text)
			added = slices.Delete(added, i, i+1)
		}
		changes = append(changes, c)
	}
	for _, p := range added {
		changes = append(changes, Change{Name: p.name, After: &p.text})
	}
	return changes
}

// part is the least of a launch line that means something by itself, such as a flag with its values.
type part struct{ name, text string }

func partsOf(server events.Server, l events.Launch) (parts []part) {
	add := func(name string, words ...string) { parts = append(parts, part{name, quoteAll(words)}) }
	if c := l.Container; c != nil {
		if c.Runtime != nil {
			add("runtime", *c.Runtime)
		}
		options, _ := container.Options(slices.Concat(c.RunArgs, c.Managed)) // the plan has checked them
		for _, o := range options {
			add("run "+o.Name, o.Words...)
		}
		add("image", c.Image)
	}
	for _, name := range l.Unset {
		add(name, "env", "-u", name)
	}
	for _, name := range slices.Sorted(maps.Keys(l.Env)) {
		parts = append(parts, part{name, name + "=" + quote(l.Env[name])})
	}
	d, err := open(server, l)
	if err != nil {
		d = &draft{line: argv.Line{Program: slices.Concat(l.Argv, l.EnvArgs)}}
	}
	line := d.engine.WithOneModel(d.line)
	add("program", line.Program...)
	for _, word := range slices.Concat(line.Positional, d.carried.Positional, line.Tail) {
		add("argument", word)
	}
	for _, f := range slices.Concat(line.Flags, d.carried.Flags) {
		add(f.Name, f.Words...)
	}
	return parts
}

package recipe

import (
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/argv"
)

// deny undoes whatever a variant did to the flags of the deny list, so that they stay as the stack has them.
func (d *draft) deny(server events.Server, stack events.Launch) {
	s := d.engine.Spelling
	// The flags of another engine mean nothing to this one.
	own := &draft{}
	if server.Baseline.Engine == d.engine.Name {
		own = parse(d.engine, server.Baseline)
	}
	before := own
	if stack.Engine == d.engine.Name {
		before = parse(d.engine, stack)
	}
	for _, spec := range deniedFlags(s, server.DenyArgs) {
		if server.Syntax == nil {
			// Under version 1 of the rules, the flag went and nothing took its place. Stored verdicts depend on that.
			if d.remove(spec) {
				d.notef("%s was stripped, because server.deny_args lists it", spec.Written())
			}
			continue
		}
		var inLine, inVariable bool
		if d.line.TakesFlags() {
			d.line.Flags, inLine = s.Hold(own.line.Flags, before.line.Flags, d.line.Flags, spec)
		}
		if inLine { // The variant's own flag has gone into the variable, where it would win.
			d.carried.Flags, _ = s.Without(d.carried.Flags, []argv.Flag{spec})
		}
		d.carried.Flags, inVariable = s.Hold(own.carried.Flags, before.carried.Flags, d.carried.Flags, spec)
		had := slices.ContainsFunc(before.flags(), func(f argv.Flag) bool { return f.Name == spec.Name })
		switch {
		case !inLine && !inVariable:
		case had:
			d.notef("%s stays as it was, because server.deny_args lists it", spec.Written())
		default:
			d.notef("%s was stripped, because server.deny_args lists it", spec.Written())
		}
	}
}

// deniedFlags reads a deny list. Each entry is a flag, perhaps with a value after a space.
func deniedFlags(s argv.Spelling, entries []string) (all []argv.Flag) {
	for _, entry := range entries {
		words := []string{entry}
		if name, value, found := strings.Cut(entry, " "); found && !strings.Contains(name, "=") {
			words = []string{name, value}
		}
		_, specs := s.Flags(words)
		all = append(all, specs...)
	}
	return all
}

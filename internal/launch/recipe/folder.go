package recipe

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/argv"
)

var (
	// relativePath matches text that has ./x, ../x or a file's name, alone or in a list, an assignment or JSON.
	relativePath = regexp.MustCompile(`(?:^|[=,:;" ])(?:\.\.?(?:[/:]|$)|\w[\w./-]*\.(?:gguf|jinja2?|jsonl?|ya?ml|txt|log|pem|crt|key|py|sh|bin|env|safetensors)(?:$|[,:;" ]))`)
	takesPath    = regexp.MustCompile(`(?i)[-_](?:file|dir|directory|home|(?:save|log)[-_]path)$`)
)

// ReadsFolder reports whether a launch is known to depend on the plan's folder, in which every trial ran: it has a relative
// path, or runs a script or a program from a path.
func ReadsFolder(plan *events.Plan, l events.Launch) bool {
	d, err := open(plan.Server, l)
	if err != nil || plan.NeedsDir {
		return true
	}
	if c := l.Container; c != nil {
		return slices.ContainsFunc(c.RunArgs, relativePath.MatchString)
	}
	// A path to write to, or one in a proposal, was not there to be found when the plan was read.
	isRelative := func(name, value string) bool {
		return !strings.Contains(value, "://") && (relativePath.MatchString(value) || takesPath.MatchString(name) && value != "" && !path.IsAbs(value))
	}
	inFlag := func(f argv.Flag) bool {
		return f.Name != "--hf-file" && slices.ContainsFunc(f.Values, func(value string) bool { return isRelative(f.Name, value) })
	}
	inVariable := func(name string) bool { return isRelative(name, l.Env[name]) }
	known := d.runsKnownProgram()
	fromPath := func(word string) bool {
		return strings.HasPrefix(word, plan.Dir+"/") || !known && strings.Contains(word, "/")
	}
	return slices.ContainsFunc(d.line.Program, fromPath) || slices.ContainsFunc(d.flags(), inFlag) ||
		slices.ContainsFunc(slices.Collect(maps.Keys(l.Env)), inVariable)
}

// MayReadFolder is also true for a program that could open files which its line does not name: any that is not known,
// and a tool such as `uv run`, which looks for its project there.
func MayReadFolder(plan *events.Plan, l events.Launch) bool {
	d, err := open(plan.Server, l)
	return err != nil || ReadsFolder(plan, l) || l.Container == nil && (!d.runsKnownProgram() || slices.Contains(d.line.Program, "run"))
}

// runsKnownProgram reports whether the line starts an engine's own program, or the simulator.
func (d *draft) runsKnownProgram() bool {
	words, n := d.line.Words(), len(d.line.Program)
	return d.engine.Spelling.Runs(words) || n < len(words) && path.Base(words[n-1]) == "gainsay" && words[n] == "simulate"
}

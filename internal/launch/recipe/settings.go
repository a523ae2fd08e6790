package recipe

import (
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
)

// Settings maps the names of a launch's flags and variables to what they mean. A switch shares a name with its negation,
// and a flag with its dotted keys. What the launch leaves at its default has no entry.
func Settings(server events.Server, l events.Launch) map[string]string {
	e, _ := engine.Recorded(server, l.Engine) // An unknown engine has the plain spelling.
	flags := map[string][]argv.Flag{}
	for _, f := range Flags(server, l) {
		flags[settingName(f)] = append(flags[settingName(f)], f)
	}
	settings := map[string]string{}
	for name, group := range flags {
		settings[name] = strings.Join(e.Spelling.Meaning(group), "\n")
	}
	for _, name := range l.Unset {
		settings[name] = "unset"
	}
	for name, value := range l.Env {
		settings[name] = "=" + value
	}
	return settings
}

// SwitchName is a flag's name, and the same for --x and --no-x.
func SwitchName(f argv.Flag) string {
	if name, negated := strings.CutPrefix(f.Name, "--no-"); negated && len(f.Values) == 0 {
		return "--" + name
	}
	return f.Name
}

func settingName(f argv.Flag) string {
	name, _, _ := strings.Cut(SwitchName(f), ".")
	return strings.TrimSuffix(name, "+")
}

// CopySetting returns the change that gives onto one of the [Settings] as from has it.
func CopySetting(server events.Server, name string, from, onto events.Launch) (v events.Variant) {
	if !argv.IsFlag(name) {
		if value, set := from.Env[name]; set {
			return events.Variant{ExtraEnvs: map[string]string{name: value}}
		}
		return events.Variant{UnsetEnvs: []string{name}}
	}
	named := func(l events.Launch) []argv.Flag {
		return slices.DeleteFunc(Flags(server, l), func(f argv.Flag) bool { return settingName(f) != name })
	}
	e, _ := engine.Recorded(server, onto.Engine)
	wanted := named(from)
	unwanted, _ := e.Spelling.Without(named(onto), wanted)
	for _, f := range unwanted {
		v.RemoveArgs = append(v.RemoveArgs, f.Words)
	}
	v.ExtraArgs = argv.Line{Flags: wanted}.Words()
	return v
}

// loadVariables tell a benchmark script what load to send and whether to check accuracy.
var loadVariables = strings.Fields("CONC ISL OSL NUM_PROMPTS NUM_WARMUPS RANDOM_RANGE_RATIO RESULT_DIR RUN_EVAL SEED")

// SetsScriptLoad reports whether a variable belongs to a benchmark script's workload, and not to its server.
func SetsScriptLoad(name string) bool { return slices.Contains(loadVariables, name) }

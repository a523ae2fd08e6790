package breakdown

import (
	"slices"

	"gainsay/events"
	"gainsay/internal/launch/argv"
)

func words(l events.Launch) []string { return slices.Concat(l.Argv, l.EnvArgs) }

// line joins arguments for upstream's launch scripts, which split at white space and ignore quotes. It falls back to
// shell quoting when some argument would not survive that.
func line(words []string) string {
	if joined, err := argv.JoinForVariable(words); err == nil {
		return joined
	}
	return argv.Join(words)
}

func changed(from, to map[string]string) envs {
	out := envs{}
	for name, now := range to {
		if was, ok := from[name]; !ok || was != now {
			out[name] = now
		}
	}
	return out
}

// difference says how to get one launch from another. It adds a warning if extra flags and variables cannot express
// that.
func (x *exporter) difference(from, to events.Launch) delta {
	var spelling argv.Spelling
	fromProgram, fromFlags := spelling.Flags(words(from))
	toProgram, toFlags := spelling.Flags(words(to))
	d := delta{change: change{ExtraEnvs: changed(from.Env, to.Env)}, RemoveArgs: []string{}, UnsetEnvs: []string{}, ArgsMode: "append"}
	var extra []string
	for _, flag := range toFlags {
		if !slices.ContainsFunc(fromFlags, func(f argv.Flag) bool { return slices.Equal(f.Words, flag.Words) }) {
			extra = append(extra, flag.Words...)
		}
	}
	for _, flag := range fromFlags {
		if !slices.ContainsFunc(toFlags, func(f argv.Flag) bool { return f.Name == flag.Name }) {
			d.RemoveArgs = append(d.RemoveArgs, flag.Written())
		}
	}
	for name := range from.Env {
		if _, kept := to.Env[name]; !kept {
			d.UnsetEnvs = append(d.UnsetEnvs, name)
		}
	}
	slices.Sort(d.UnsetEnvs)
	d.ExtraServerArgs = line(extra)
	const incomplete = "Some launches remove a flag or variable, or run another program, which extra_server_args cannot say. final.invocation has the whole command."
	if (len(d.RemoveArgs)+len(d.UnsetEnvs) > 0 || !slices.Equal(fromProgram, toProgram)) && !slices.Contains(x.Metadata.Warnings, incomplete) {
		x.warn(incomplete)
	}
	return d
}

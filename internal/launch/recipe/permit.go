package recipe

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/environ"
	"gainsay/internal/base/secret"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
)

// The entries of a plan's allow_in_proposals that name neither a flag nor a variable.
const (
	AllowCommand   = "command"
	AllowContainer = "container"
)

var (
	// codeInValue matches a shell's command substitution, and the name of a file of code.
	codeInValue = regexp.MustCompile("`|\\$\\(|" + `\.(?:pyc?|sh|dylib|pkl|pickle|so(?:\.\d+)*)(?:$|[\s:,"'])`)
	// importPath matches package.module.Class, which some flags take in place of a built-in backend's name.
	importPath = regexp.MustCompile(`^[A-Za-z_]\w*(?:[.:][A-Za-z_]\w*)+$`)
)

// shellOperators end a command or redirect it, in a value that a shell reads.
const shellOperators = ";&|<>\n"

// CheckProposal refuses a proposed variant that could run other code than the plan's, or read a secret that the
// baseline does not use, unless the plan allows that. A setting that the baseline has already is never refused.
func CheckProposal(plan *events.Plan, v events.Variant) error {
	p := permissions{plan: plan, Loaders: engine.SyntaxOf(plan.Server).Loaders, baseline: Flags(plan.Server, plan.Server.Baseline)}
	if v.Command != nil && !p.allows(AllowCommand) {
		return refuseProposal(AllowCommand, "name another command")
	}
	if v.Container != nil && !p.allows(AllowContainer) {
		return refuseProposal(AllowContainer, "change the container")
	}
	for _, name := range slices.Sorted(maps.Keys(v.ExtraEnvs)) {
		if !p.allows(name) && p.variableLoadsCode(name, v.ExtraEnvs[name]) {
			return refuseProposal(name, "set "+name+", which can load other code")
		}
	}
	for _, s := range p.spellings() {
		_, flags := s.Flags(v.ExtraArgs)
		for _, f := range flags {
			name, _, _ := strings.Cut(f.Name, ".")
			if !p.allows(name) && !p.allows(f.Written()) && p.flagLoadsCode(f) {
				return refuseProposal(name, "set "+name+", which can load other code")
			}
		}
	}
	base := plan.Server.Baseline
	used := secretsIn(base.Env, base.Container, base.Argv, base.EnvArgs)
	for _, name := range secretsIn(v.ExtraEnvs, v.Container, v.Command, v.ExtraArgs) {
		if !p.allows(name) && !slices.Contains(used, name) {
			return refuseProposal(name, "use the secret "+name+", which the baseline does not use")
		}
	}
	return nil
}

func refuseProposal(entry, what string) error {
	return badinput.Errorf("Make it one of the plan's own variants, or start a session whose plan has allow_in_proposals: ["+entry+"].",
		"the plan's allow_in_proposals does not let a proposal %s", what)
}

// permissions decides what one session's proposals may set.
type permissions struct {
	events.Loaders
	plan     *events.Plan
	baseline []argv.Flag
	// split says that the flags being checked came out of a value.
	split bool
}

func (p permissions) allows(entry string) bool {
	return slices.Contains(p.plan.AllowInProposals, entry)
}

// spellings returns the ways in which the server may read its flags. A script or a wrapper may pass them to any engine.
func (p permissions) spellings() (all []argv.Spelling) {
	engines, own := engine.SyntaxOf(p.plan.Server).Engines, p.plan.Server.Baseline.Engine
	for _, name := range slices.Sorted(maps.Keys(engines)) {
		if name == own || len(engines[own].Spelling.Programs) == 0 {
			s := argv.Spelling(engines[name].Spelling)
			s.Endings = nil // Any prefix counts, as it does for the engine.
			all = append(all, s)
		}
	}
	return all
}

func (p permissions) variableLoadsCode(name, value string) bool {
	if old, set := p.plan.Server.Baseline.Env[name]; set && old == value {
		return false
	}
	return environ.Matches(p.Variables, name) && !slices.Contains(p.HarmlessVariables, name) || p.holdsCode(value)
}

func (p permissions) flagLoadsCode(f argv.Flag) bool {
	same := func(old argv.Flag) bool { return old.Name == f.Name && slices.Equal(old.Values, f.Values) }
	if slices.ContainsFunc(p.baseline, same) || strings.HasPrefix(f.Name, "--no-") && len(f.Values) == 0 {
		return false
	}
	keys := strings.Split(strings.TrimLeft(f.Name, "-"), ".")
	return slices.ContainsFunc(keys, p.keyLoadsCode) || slices.ContainsFunc(f.Values, func(value string) bool {
		return p.valueLoadsCode(keys[len(keys)-1], value)
	})
}

// keyLoadsCode takes a flag's name without its dashes, or a key in a flag's JSON. Where the baseline runs the code that
// comes with a model, so does naming another model.
func (p permissions) keyLoadsCode(key string) bool {
	key = strings.ReplaceAll(strings.TrimSuffix(key, "+"), "_", "-")
	trustsModels := slices.ContainsFunc(p.baseline, func(f argv.Flag) bool { return strings.HasPrefix(f.Name, "--trust-remote") })
	return environ.Matches(p.Flags, key) || trustsModels && environ.Matches(p.ModelFlags, key)
}

// valueLoadsCode looks at a flag's value, or at a value of any depth in its JSON.
func (p permissions) valueLoadsCode(key string, value any) bool {
	switch value := value.(type) {
	case string:
		var parsed any
		if json.Unmarshal([]byte(value), &parsed) == nil && p.valueLoadsCode(key, parsed) {
			return true
		}
		return p.holdsCode(value) || strings.HasSuffix(key, "backend") && importPath.MatchString(value)
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return p.valueLoadsCode(key, item) })
	case map[string]any:
		for key, item := range value {
			if p.keyLoadsCode(key) || p.valueLoadsCode(key, item) {
				return true
			}
		}
	}
	return false
}

// holdsCode also refuses a shell's operators where a script, or a command such as ssh, could hand the value to a shell.
func (p permissions) holdsCode(value string) bool {
	// A script may split a value into arguments, as in EXTRA_ARGS=--trust-remote-code. Those are not split again.
	if !p.split {
		p.split = true
		for _, s := range p.spellings() {
			if _, flags := s.Flags(strings.Fields(value)); slices.ContainsFunc(flags, p.flagLoadsCode) {
				return true
			}
		}
	}
	server := p.plan.Server
	throughShell := server.URL != nil || server.ArgsEnv != nil || server.Baseline.Engine == engine.Script
	return codeInValue.MatchString(value) || throughShell && strings.ContainsAny(value, shellOperators)
}

func secretsIn(env map[string]string, in *events.Container, words ...[]string) []string {
	if in != nil {
		words = append(words, in.RunArgs)
	}
	return secret.Names(strings.Join(slices.Concat(slices.Concat(words...), environ.Pairs(env)), "\n"))
}

// Package engine describes inference servers as data: how each spells its
// flags, where it listens, how it fails, what it reports about itself, and what
// is worth tuning on it.
//
// It does no I/O. A caller fetches the paths that an Engine names and hands the
// bodies back for reading. To add an engine, describe it in a file of its own,
// list it in engines and its variables in variablePrefixes, give it a row in the
// conformance test and a plan in examples, and regenerate the schemas.
package engine

import (
	"slices"
	"strings"
	"time"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/argv"
)

// The names of the engines.
const (
	LlamaCPP = "llamacpp"
	VLLM     = "vllm"
	SGLang   = "sglang"
	ATOM     = "atom"
	MLX      = "mlx"
	Ollama   = "ollama"
	OpenAI   = "openai"
	Script   = "script"
	Colibri  = "colibri"
)

// Engine describes one kind of server. Flags go by their main names.
type Engine struct {
	Name     string
	Spelling argv.Spelling
	events.FlagRoles
	// HealthPath answers 200 once the model has loaded. It is empty where there
	// is none. Only a generation proves readiness; this says when to try one.
	HealthPath string
	// LoadsOnRequest says that the server listens before it has a model, and holds
	// a request until it has. It answers a failed load with an error, and keeps running.
	LoadsOnRequest bool
	// EndsEarly says that the server disregards ignore_eos, so that a reply may be shorter than asked for.
	EndsEarly bool
	// StopGrace is how long it may need to exit after SIGTERM, where that is more than a few seconds.
	StopGrace time.Duration
	// The first of InfoPaths that answers serves the body that ReadInfo takes, and
	// MetricsPath the one for ReadCounters. A server may lack them, or have them turned off.
	InfoPaths   []string
	MetricsPath string
	// FewThreads says that after a burst it may have threads for only a few more requests than slots. The rest wait where its gauges
	// do not count them, and a request for its metrics waits with them.
	FewThreads bool
	// MetricsSwitch ends the sentence "start it ...", to say how its metrics are turned on.
	MetricsSwitch string
	// Variables are engine variables for this engine alone, whose names are too
	// common for [IsEngineVariable] to treat them so for every engine.
	Variables []string

	// Catalogue is what is worth tuning, in the YAML that package catalogue describes.
	Catalogue string
	Help      Help
	Image     Image
	// Install tells a user how to get it.
	Install string
	// DefaultHost and DefaultPort are where it listens by default.
	DefaultHost string
	DefaultPort int
	// HostVariable and PortVariable give the address when no flag does.
	HostVariable, PortVariable string
	// Desktop says that it mostly serves a few users on a small machine, so `init` gives it a lighter workload.
	Desktop bool
	// ManyModels says that it serves every model on its disk, so that a plan may have to choose.
	ManyModels bool

	// modelVariable names the weights when no flag does.
	modelVariable string
	// chooseModel replaces the choice of the first model that the server lists.
	chooseModel func(flags []argv.Flag, listed []string) (string, error)
	// gpus counts the devices that a launch's flags ask for.
	gpus func(layout) int
	// keyVariables set the API key when --api-key does not.
	keyVariables []string
	// owners are what it gives as the owned_by of its model, besides its name.
	owners []string
	// fingerprint is the system_fingerprint of every reply, where that is fixed. replyVersion reads one that is not.
	fingerprint  string
	replyVersion func(fingerprint string) string
	counters     counterNames
	gauges       gaugeNames
	remedies     remedies
	signatures   []signature
	// checkedIn holds parts of the paths of the Python files in which it checks its settings.
	checkedIn []string
	// speculation holds prefixes of the flags that turn speculative decoding on, and speculationEnv the variables that do.
	speculation, speculationEnv []string
}

var (
	engines = []Engine{llamacpp, vllm, sglang, atom, mlx, ollama, openai, script, colibri}

	// openai is any OpenAI-compatible command. Its flags are the customary ones.
	openai = Engine{
		Name: OpenAI,
		FlagRoles: events.FlagRoles{
			HostFlag:   "--host",
			PortFlags:  []string{"--port", "--server-port"},
			ModelFlags: []string{"--model", "--model-path"},
			Access:     customaryAccess,
		},
		gpus:        customaryGPUs,
		speculation: []string{"--speculative", "--spec-", "--draft", "--num-speculative", "--num-draft"},
	}
	script = Engine{Name: Script, FlagRoles: events.FlagRoles{Serverless: true}}
)

// All lists the engines.
func All() []Engine { return slices.Clone(engines) }

// Names lists the engines' names.
func Names() []string {
	names := make([]string, len(engines))
	for i, e := range engines {
		names[i] = e.Name
	}
	return names
}

// Get returns the engine of that name. An unknown name is bad input.
func Get(name string) (Engine, error) {
	for _, e := range engines {
		if e.Name == name {
			return e, nil
		}
	}
	return Engine{}, badinput.Errorf(
		"The engines are "+strings.Join(Names(), ", ")+". Use openai for any other OpenAI-compatible server.",
		"the engine %q is not supported by this version", name)
}

// Guess returns the engine that a command starts, or openai when it names none.
func Guess(words []string) Engine {
	for _, e := range engines {
		if e.Spelling.Runs(words) {
			return e
		}
	}
	return openai
}

// KnowsAddress reports whether the server can be given its address without a {port} in its launch.
func (e Engine) KnowsAddress() bool { return e.AddsAddress || e.AddressVariable != "" }

var variablePrefixes = strings.Fields(`AITER_ ATOM_ COLI_ FLASHINFER_ GGML_ GOMP_ HSA_ KMP_ LLAMA_ MKL_ MLX_ NCCL_ OLLAMA_
	OMP_ OPENBLAS_ PYTORCH_ RCCL_ SGLANG_ SGL_ TORCHINDUCTOR_ TORCH_ TRITON_ VLLM_`)

// IsEngineVariable reports whether a variable of this name can change how an
// engine performs. Such variables are recorded in the plan, and never inherited.
// Those that pick devices are not among them, since they belong to the host.
func IsEngineVariable(name string) bool {
	return slices.ContainsFunc(variablePrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// APIKey returns a key that the launched server will accept, as the launch
// writes it (so perhaps as ${secret:NAME}), or "" when it sets none.
func (e Engine) APIKey(words []string, env map[string]string) string {
	key, ok := argv.Value(e.Spelling.Parse(words).Flags, "--api-key")
	for _, name := range e.keyVariables {
		if !ok {
			key, ok = env[name]
		}
	}
	// llama-server takes several, with commas between.
	key, _, _ = strings.Cut(key, ",")
	return key
}

// Speculates reports whether a launch turns on speculative decoding, whose gain
// depends on how predictable the text is.
func (e Engine) Speculates(flags []argv.Flag, env map[string]string) bool {
	isOn := func(value string) bool {
		return !slices.Contains([]string{"", "0", "none", "off", "false"}, strings.ToLower(value))
	}
	for _, f := range flags {
		named := slices.ContainsFunc(e.speculation, func(prefix string) bool { return strings.HasPrefix(f.Name, prefix) })
		if named && (len(f.Values) == 0 || isOn(f.Values[0])) {
			return true
		}
	}
	return slices.ContainsFunc(e.speculationEnv, func(name string) bool { return isOn(env[name]) })
}

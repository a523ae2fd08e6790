package scaffold

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/plan/model"
)

// template holds the values that go into a plan's text.
type template struct {
	Choices
	dataFile
	// Context is the most tokens that the line gives one request, or 0 if it does not say.
	Context int
	Schema  string
	// Command is the value of server.command, as YAML.
	Command   string
	Env       map[string]string
	Container *events.Container
	Search    bool
	// MaxOutputTokens is for an engine that cannot be made to give a reply of set length.
	MaxOutputTokens string
	// HasModels says that the engine serves several, so that the plan may have to choose.
	HasModels bool
}

// template takes the line as whole has it, with the settings of any --config file.
func (d *Draft) template(ctx context.Context, e engine.Engine, whole []string, o Options) template {
	t := template{Choices: o.Choices, Schema: o.Schema, Env: d.Env, Container: d.Container, Search: d.Search, HasModels: e.ManyModels}
	line, words := e.Spelling.Parse(d.Argv), argv.Command{Words: d.Argv, Unset: d.Unset}.WithEnv()
	t.Command = commandValue(words, len(words)-len(d.Argv)+len(line.Program), "    ")
	t.Name = cmp.Or(t.Name, nameOf(cmp.Or(t.Model, e.ModelPath(whole, d.Env))))
	server := events.Server{Syntax: engine.Syntax(), Baseline: events.Launch{Engine: e.Name, Argv: whole, Env: d.Env, Container: d.Container}}
	t.fitLoad(e, server, model.Find(ctx, server, server.Baseline, model.Options{Dir: o.PlanDir, Environ: o.Environ}).Model)
	return t
}

// nameOf names a session after its model.
func nameOf(model string) string {
	name := strings.TrimSuffix(path.Base(model), ".gguf")
	if !modelName.MatchString(name) {
		return ""
	}
	return name
}

var modelName = regexp.MustCompile(`^\w[\w.:-]{0,99}$`)

const (
	// templateTokens is room for a chat template around a prompt.
	templateTokens = 64
)

// fitLoad fills in a first guess at the workload, which suits the kind of machine that the engine is for and fits the line's
// context, or else the model's. m is nil if the model is not on this machine.
func (t *template) fitLoad(e engine.Engine, server events.Server, m *events.ModelConfig) {
	budget, concurrency, input, output := "8h", 16, 1024, 256
	if e.Desktop {
		budget, concurrency, input, output = "2h", 4, 256, 64
	}
	room, _ := recipe.Limit(server, server.Baseline, engine.ContextLength)
	if e.Name == engine.LlamaCPP { // Its slots share the context.
		slots, _ := recipe.Limit(server, server.Baseline, engine.Sequences)
		concurrency = cmp.Or(slots, concurrency)
		room /= concurrency
	}
	if t.Context = room; room == 0 && m != nil {
		room = ptr.Value(m.Context)
	}
	if room > 0 {
		for input+output+templateTokens > room && output > 8 {
			input, output = input/2, output/2
		}
	}
	// A concurrency would cap the open loops of a search for the capacity.
	if t.Budget = cmp.Or(t.Budget, budget); t.Objective != events.ObjectiveCapacity {
		t.Concurrency = cmp.Or(t.Concurrency, strconv.Itoa(concurrency))
	}
	if t.OutputTokens == "" && e.EndsEarly {
		t.OutputTokens, t.MaxOutputTokens = "natural", strconv.Itoa(output)
	}
	t.OutputTokens = cmp.Or(t.OutputTokens, strconv.Itoa(output))
	if t.Prompts == "" {
		t.InputTokens = cmp.Or(t.InputTokens, strconv.Itoa(input))
	}
}

func (t template) text() string {
	var p yamlWriter
	if t.Schema != "" {
		p.line("# yaml-language-server: $schema="+t.Schema, "")
	}
	p.key("name", scalar(t.Name), "")
	p.key("budget", scalar(t.Budget), "REVIEW: the most time that trials may take together")
	p.line("\nserver:", "")
	p.key("  engine", scalar(t.Engine), "")
	if c := t.Container; c != nil {
		p.line("  container:", "")
		p.key("    runtime", scalar(ptr.Value(c.Runtime)), "")
		p.key("    image", scalar(c.Image), "")
		if runArgs := slices.Concat(c.Managed, c.RunArgs); len(runArgs) > 0 {
			p.key("    run_args", argumentsValue(runArgs, "      "), "")
		}
	}
	p.key("  command", t.Command, "")
	if len(t.Env) > 0 {
		p.line("  env:", "")
	}
	for _, name := range slices.Sorted(maps.Keys(t.Env)) {
		p.line("    "+scalar(name)+": "+quoted(t.Env[name]), "")
	}
	p.key("  model", scalar(t.Model), "")
	if t.HasModels && t.Model == "" {
		p.key("  # model", "NAME", "needed when the server has several")
	}

	p.line("\nworkload:", "REVIEW: make it like your traffic, because a verdict covers no other")
	if t.Prompts != "" {
		p.key("  kind", t.Kind, "")
		p.key("  data", scalar(t.Prompts), t.About)
		p.key("  api", t.API, "")
		p.key("  scale", t.Scale, "fits the longest request into the server's context")
	}
	p.key("  input_tokens", tokens(t.InputTokens), "for your own text: kind: prompts, data: FILE")
	p.key("  output_tokens", tokens(t.OutputTokens), "")
	p.key("  max_output_tokens", t.MaxOutputTokens, "")
	t.writeGrading(&p)
	const fidelity = "a change is kept only if its replies stay close to the baseline's"
	if t.Objective == events.ObjectiveCapacity && !t.Search && t.FidelityLimit == "" {
		// The section would have the baseline reply although there is nothing to compare. With variants it is the default.
		p.line("\n# fidelity: {max_divergence: 0.01}", fidelity)
	} else {
		p.line("\nfidelity:", fidelity)
		p.key("  max_divergence", "0.01", "nats a token, beyond the baseline's from itself")
		p.key("  limit", tokens(t.FidelityLimit), "the most requests that are compared")
	}
	p.line("# accuracy: {task: qa, data: FILE}", "also checks questions that have gold answers")
	if t.Search {
		p.key("\nsearch", "auto", "tries the flags that matter on this engine")
		p.line("# variants:", "changes of your own, which go first")
	} else {
		p.line("\n# REVIEW: list the changes to try, or their values to search.", "")
		p.line("# search: {flags: {--some-flag: [64, 256]}}\n# variants:", "")
	}
	p.line("#   - {name: my-change, extra_args: --some-flag 64}", "")
	return p.String()
}

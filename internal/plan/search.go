package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"

	"gainsay/events"
	"gainsay/internal/argv"
	"gainsay/internal/badinput"
	"gainsay/internal/catalogue"
	"gainsay/internal/flaglist"
	"gainsay/internal/host"
	"gainsay/internal/recipe"
	"gainsay/internal/search"
	"gainsay/internal/workload"
)

// maxSettings bounds a space, and with it the time that choosing a probe takes.
const maxSettings = 200

// Search is the word auto, or a space of the user's own.
type Search struct {
	// Auto takes the engine's catalogue, in which the user's own flags and variables stand in for the same ones.
	Auto       bool
	Flags, Env []Values
}

// Values are the values to try for one flag or variable.
type Values struct {
	Name   string
	Values []Value
}

// Value is one of them. An unquoted true or false turns a switch on or off.
type Value struct {
	Words  []string
	Switch *bool
}

func (s *Search) decode(n *node) (err error) {
	if n.kind == scalar && (n.text == "auto" || n.is("off", "false", "no")) {
		s.Auto = n.text == "auto"
		return nil
	}
	if n.kind != mapping {
		return wrongType(n, "auto or a space", "search: auto, or search: {flags: {--max-num-seqs: [64, 256]}}")
	}
	for i, key := range n.keys {
		switch item := n.items[i]; {
		case item.kind == null:
		case key.text == "auto" && item.is("true", "false"):
			s.Auto = item.is("true")
		case key.text == "auto":
			err = &problem{key: "search.auto", line: key.line, cause: wrongType(item, "true or false", "true")}
		case key.text == "flags":
			s.Flags, err = decodeValues("search.flags", item)
		case key.text == "env":
			s.Env, err = decodeValues("search.env", item)
		default:
			err = &problem{key: "search", line: key.line, cause: badinput.Errorf(suggest(key.text, []string{"auto", "flags", "env"}), "unknown key %q", shown(key.text))}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func decodeValues(key string, n *node) ([]Values, error) {
	if n.kind != mapping {
		return nil, &problem{key: key, line: n.line, cause: wrongType(n, "names, each with a list of values", "{NAME: [64, 256]}")}
	}
	var all []Values
	for i, name := range n.keys {
		refuse := func(found *node) error {
			return &problem{key: join(key, shown(name.text)), line: name.line, cause: wrongType(found, "a list of values", "[64, 256], with JSON in single quotes")}
		}
		items := n.items[i].items
		if n.items[i].kind == scalar {
			items = n.items[i : i+1]
		} else if n.items[i].kind != list || len(items) == 0 {
			return nil, refuse(n.items[i])
		}
		values := Values{Name: name.text}
		for _, item := range items {
			var words Words
			if item.kind == scalar {
				words.List = []string{item.text}
			} else if words.decode(item) != nil {
				return nil, refuse(item)
			}
			value := Value{Words: words.List}
			if item.is("true", "false") {
				value.Switch = new(item.is("true"))
			}
			values.Values = append(values.Values, value)
		}
		all = append(all, values)
	}
	return all, nil
}

// JSONSchema describes the written forms.
func (Search) JSONSchema() *jsonschema.Schema {
	list := func(of *jsonschema.Schema) *jsonschema.Schema { return &jsonschema.Schema{Type: "array", Items: of} }
	byName := func(values *jsonschema.Schema) *jsonschema.Schema {
		return anyOf(&jsonschema.Schema{Type: "object", AdditionalProperties: anyOf(anyScalar(), list(values))}, typed("null"))
	}
	space := &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
	space.Properties.Set("auto", anyOf(typed("boolean"), typed("null")))
	space.Properties.Set("flags", byName(anyOf(anyScalar(), list(anyScalar()))))
	space.Properties.Set("env", byName(anyScalar()))
	return anyOf(space, &jsonschema.Schema{Enum: []any{"auto", "off", false}})
}

func (s *Search) wanted() bool { return s != nil && (s.Auto || len(s.Flags)+len(s.Env) > 0) }

// search fixes the levers, so that a resume never asks the engine or the host again.
func (r *resolver) search(ctx context.Context, said *Search) error {
	if r.Plan.Grading.Mode == events.ModeRegression {
		return atKey("search", "Remove it, or set grading.mode to tune.", "regression mode tests the variants that it is given, and does not search")
	}
	var levers []events.Lever
	for i, values := range slices.Concat(said.Flags, said.Env) {
		lever, err := r.lever(values, i >= len(said.Flags))
		if err != nil {
			return err
		}
		if j := slices.IndexFunc(levers, func(l events.Lever) bool { return r.sameLever(l.Name, lever.Name) }); j >= 0 {
			return atKey("search.flags", "List all the values under one spelling.", "%s and %s are the same flag", levers[j].Name, lever.Name)
		}
		levers = append(levers, lever)
	}
	if said.Auto {
		known := r.catalogue(ctx)
		if len(known) == 0 && len(levers) == 0 {
			return atKey("search", "Name the engine in server.engine, or give a space: search: {flags: {--threads: [4, 8]}}", "the catalogue has nothing for this launch of the engine %s", r.engine.Name)
		}
		for _, l := range known {
			if !slices.ContainsFunc(levers, func(own events.Lever) bool { return r.sameLever(own.Name, l.Name) }) {
				levers = append(levers, l)
			}
		}
	}
	settings := 0
	levers = slices.DeleteFunc(levers, func(l events.Lever) bool { settings += len(l.Settings); return len(l.Settings) == 0 })
	switch {
	case settings == 0:
		return atKey("search", "List values other than the baseline's own, of flags that server.deny_args allows.", "there is nothing to search")
	case settings > maxSettings:
		return atKey("search", "A few values, well apart, tell the search more than many close ones.", "the space has %d values, and the limit is %d", settings, maxSettings)
	}
	r.Plan.Search = &events.Search{Levers: levers}
	return nil
}

func (r *resolver) sameLever(a, b string) bool {
	_, flags := r.engine.Spelling.Flags([]string{a, b})
	return a == b || len(flags) == 2 && strings.Replace(flags[0].Name, "--no-", "--", 1) == strings.Replace(flags[1].Name, "--no-", "--", 1)
}

func (r *resolver) catalogue(ctx context.Context) []events.Lever {
	server := r.Plan.Server
	situation := catalogue.Situation{Server: server, Workload: *r.Plan.Workload, Grading: r.Plan.Grading, Accuracy: r.Plan.Accuracy}
	if !r.Elsewhere && server.URL == nil && len(server.Requires.Labels) == 0 {
		situation.Host, situation.PhysicalCores = new(host.Describe(ctx)), host.PhysicalCores(ctx)
	}
	if !r.Elsewhere {
		var err error
		if situation.Flags, err = flaglist.OfBaseline(ctx, &r.Plan, r.Environ, r.Progress); err != nil {
			r.notef("search: the engine did not list its flags, so one that it lacks costs a launch (%v)", err)
		}
	}
	levers, notes := catalogue.Levers(situation)
	for _, note := range notes {
		r.notef("search: %s", note)
	}
	return levers
}

// lever leaves out the values that change nothing, and puts numbers in order.
func (r *resolver) lever(said Values, variable bool) (events.Lever, error) {
	key, base := join("search.flags", shown(said.Name)), r.Plan.Server.Baseline
	if variable {
		key = join("search.env", shown(said.Name))
	} else if !argv.IsFlag(said.Name) || strings.Contains(said.Name, "=") {
		return events.Lever{}, atKey(key, "Write the flag with its dashes and without a value. A variable belongs under search.env.", "this is not a flag's name")
	}
	lever, seen := events.Lever{Name: said.Name}, map[string]bool{recipe.Fingerprint(base): true}
	for _, value := range said.Values {
		setting, err := r.leverSetting(key, said.Name, value, variable)
		if err != nil {
			return lever, err
		}
		launch, _, err := recipe.Apply(r.Plan.Server, base, search.AsVariant(setting))
		if err != nil {
			return lever, under(key, err)
		}
		if recipe.Speculates(launch) && !recipe.Speculates(base) && workload.Textless(*r.Plan.Workload) {
			r.notef("search: %s is left out, because speculative decoding is unrepresentative on the random text of a %s workload", said.Name, r.Plan.Workload.Kind)
		} else if fingerprint := recipe.Fingerprint(launch); !seen[fingerprint] {
			seen[fingerprint], lever.Settings = true, append(lever.Settings, setting)
		}
	}

	number := func(s events.Setting) float64 { n, _ := strconv.ParseFloat(s.Label, 64); return n }
	if slices.ContainsFunc(lever.Settings, func(s events.Setting) bool { return !isNumber(s.Label) }) {
		return lever, nil
	}
	slices.SortFunc(lever.Settings, func(a, b events.Setting) int { return cmp.Compare(number(a), number(b)) })
	// Where the baseline leaves the value to the engine, its place on the scale is unknown, and each value stands alone.
	if own, ok := r.baselineValue(said.Name); ok && isNumber(own) {
		below, _ := slices.BinarySearchFunc(lever.Settings, events.Setting{Label: own}, func(a, b events.Setting) int { return cmp.Compare(number(a), number(b)) })
		lever.Below = &below
	}
	return lever, nil
}

func (r *resolver) baselineValue(name string) (string, bool) {
	base, spelling := r.Plan.Server.Baseline, r.engine.Spelling
	_, named := spelling.Flags([]string{name})
	if len(named) == 0 {
		value, ok := base.Env[name]
		return value, ok
	}
	_, carried := spelling.Flags(base.EnvArgs)
	return argv.Value(append(spelling.Parse(base.Argv).Flags, carried...), named[0].Name)
}

func (r *resolver) leverSetting(key, name string, value Value, variable bool) (s events.Setting, err error) {
	s = events.Setting{Label: strings.Join(value.Words, " "), Args: []string{}, Env: map[string]string{}, Remove: []string{}}
	switch {
	case variable:
		var env map[string]string
		env, err = r.variables("search.env", Variables{name: s.Label}, key, nil)
		maps.Copy(s.Env, env)
	case value.Switch == nil:
		s.Args, err = r.arguments(key, r.engine, &Words{List: append([]string{name}, value.Words...)})
	case *value.Switch:
		s.Args = []string{name}
	default:
		s.Remove = []string{name}
	}
	return s, err
}

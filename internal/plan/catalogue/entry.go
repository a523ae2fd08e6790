package catalogue

import (
	"cmp"
	"strings"
	"sync"

	"github.com/cockroachdb/errors"
	"go.yaml.in/yaml/v3"

	"gainsay/internal/launch/engine"
)

// entry is one lever as written in ENGINE_catalogue.yaml of package engine, where its place is its priority. If only a baseline's
// own flags bring a new lever out, add such a baseline to tuned in catalogue_test.go.
//
// A term is a number, one of the baseline's flags, or one of concurrency, load (the same, where it is a bound), prompt, sequence,
// prefill (load*prompt), cores, threads, gpus, gpu_gib, layers, mtp_layers, experts and head_size. Terms combine with * and /.
// Ordered values are terms. In an option's With, a term goes in brackets, and may use the option's value and the baseline's
// current one, as in (value*--ctx-size/current).
//
// A condition is "A > B", "A < B", "A divides B", "FLAG = VALUE", a term that must be known, "has FLAG" or "has VARIABLE" (of the
// baseline), "lists FLAG" (of the installed version), or a fact. "!" negates it, and " | " joins alternatives. What is unknown is
// false, except that it divides. There are facts about:
//
//   - the hardware: cpu, nvidia, amd, vendor, hopper, blackwell and no_fp8;
//   - the plan: text, shared_prefix, throughput, speculates, unchunked, wide_cache, and roomy (the cache holds the load);
//   - the model: moe, mtp, latent, sparse, recurrent, quantised and quantised_cache;
//   - the weights as served: wide_weights (16 bits or more), fp8, fp8_block, nvfp4, mxfp4 and int4.
//
// A limit's Defaults must never be too low. AltersAnswers makes the search look at accuracy sooner; every KEEP is checked anyway.
type entry struct {
	// Name defaults to the name of the flag or variable. Consecutive entries with the same name form one lever.
	Name string `yaml:"name"`
	// The value is passed in Flag or, if there is none, in Variable. If both are set, the baseline may use either.
	Flag     string `yaml:"flag"`
	Variable string `yaml:"variable"`
	// Switch says that Flag takes no value. It is turned off by passing Negation or, if there is none, by removing it.
	Switch   bool   `yaml:"switch"`
	Negation string `yaml:"negation"`
	// Ordered says that the values are numbers. OnlyHigher tries none below the baseline's.
	Ordered    bool `yaml:"ordered"`
	OnlyHigher bool `yaml:"only_higher"`
	// Reach is a term for the most that the workload can use of an ordered value.
	Reach string `yaml:"reach"`
	// If any of Limit holds, the entry bounds what the server can accept or hold, as those among the engine's Limits do.
	// It then gets only the values that are known to be above the baseline's.
	Limit []string `yaml:"limit"`
	// The first of Defaults whose conditions hold is the engine's default. If none does, the default is unknown.
	Defaults []option `yaml:"defaults"`
	// Same maps other ways of writing a value to the one used here.
	Same   map[string]string `yaml:"same"`
	Values []option          `yaml:"values"`
	// When and Needs hold conditions for the whole lever. If one of Needs fails, the user gets a note.
	When          []string `yaml:"when"`
	Needs         []string `yaml:"needs"`
	AltersAnswers bool     `yaml:"alters_answers"`
}

// option is one value of a lever, with its conditions and the other flags and variables that it requires.
type option struct {
	Value   string            `yaml:"value"`
	Label   string            `yaml:"label"`
	When    []string          `yaml:"when"`
	With    []string          `yaml:"with"`
	WithEnv map[string]string `yaml:"with_env"`
}

// UnmarshalYAML takes a bare value as well as a mapping.
func (o *option) UnmarshalYAML(unmarshal func(any) error) error {
	if unmarshal(&o.Value) == nil {
		return nil
	}
	type plain option
	return unmarshal((*plain)(o))
}

func (o option) label() string { return cmp.Or(o.Label, o.Value) }

func (e entry) flagOrVariable() string { return cmp.Or(e.Flag, e.Variable) }

func (e entry) name() string { return cmp.Or(e.Name, strings.TrimLeft(e.flagOrVariable(), "-")) }

// catalogues maps an engine's name to its levers. The text is part of the program, so a fault in it is a bug.
var catalogues = sync.OnceValue(func() map[string][]entry {
	all := map[string][]entry{}
	for _, e := range engine.All() {
		if e.Catalogue == "" {
			continue
		}
		decoder := yaml.NewDecoder(strings.NewReader(e.Catalogue))
		decoder.KnownFields(true)
		var entries []entry
		if err := decoder.Decode(&entries); err != nil {
			panic(errors.NewAssertionErrorWithWrappedErrf(err, "reading the catalogue of %s", e.Name))
		}
		all[e.Name] = entries
	}
	return all
})

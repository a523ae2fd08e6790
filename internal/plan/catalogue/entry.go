package catalogue

import (
	"cmp"
	"strings"
	"sync"

	"github.com/cockroachdb/errors"
	"go.yaml.in/yaml/v3"

	"gainsay/internal/launch/engine"
)

// entry is one lever as its engine's file has it. docs/catalogue.md describes the keys.
type entry struct {
	// Name is the flag's or the variable's by default. Neighbours of one name make one lever.
	Name string `yaml:"name"`
	// Flag takes the value, or else Variable does. With both, the variable is another way for the baseline to set the flag.
	Flag     string `yaml:"flag"`
	Variable string `yaml:"variable"`
	// Switch says that Flag takes no value, and is on or off. Negation turns it off, and without one it is removed.
	Switch   bool   `yaml:"switch"`
	Negation string `yaml:"negation"`
	// Ordered says that the values are numbers. Only is higher or lower, to keep those on one side of the baseline's.
	Ordered bool   `yaml:"ordered"`
	Only    string `yaml:"only"`
	// The first of Defaults that applies is what the engine uses unasked. With none, that is unknown.
	Defaults []option `yaml:"defaults"`
	// Same maps other ways of writing a value to the one used here.
	Same   map[string]string `yaml:"same"`
	Values []option          `yaml:"values"`
	// When holds conditions for the whole lever. Needs holds those whose failure is worth a note.
	When          []string `yaml:"when"`
	Needs         []string `yaml:"needs"`
	AltersAnswers bool     `yaml:"alters_answers"`
}

// option is a value, with its conditions and what must go with it.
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

func (e entry) knob() string { return cmp.Or(e.Flag, e.Variable) }

func (e entry) name() string { return cmp.Or(e.Name, strings.TrimLeft(e.knob(), "-")) }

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

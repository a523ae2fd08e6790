// Package plan reads a user's plan and resolves it into the events.Plan that a
// session records.
//
// Defaults, environment variables, data files and the splitting of commands are all resolved here, once. A mistake that can
// be found before a launch is reported as bad input, with its file, line, key and a hint. No error quotes a value that could
// be a credential. This package launches and stores nothing: the caller must store the blobs before the plan that refers to
// them.
package plan

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/environ"
	"gainsay/internal/base/input"
	"gainsay/internal/base/limit"
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/engine"
)

// File is a whole plan.
type File struct {
	section
	Schema           string          `json:"$schema,omitempty" jsonschema_description:"Where editors find this schema."`
	Name             string          `json:"name,omitempty" jsonschema_description:"The session's name (default: the file's)."`
	Seed             *int64          `json:"seed,omitempty" jsonschema_description:"Seeds prompts, items and the order within pairs (default 1)."`
	Budget           *Duration       `json:"budget,omitempty" jsonschema_description:"The most time that trials may take together (default: no limit)."`
	Server           Server          `json:"server"`
	Workload         Workload        `json:"workload,omitzero"`
	Grading          Grading         `json:"grading,omitzero"`
	Cost             Cost            `json:"cost,omitzero"`
	Accuracy         OrOff[Accuracy] `json:"accuracy,omitzero"`
	Fidelity         OrOff[Fidelity] `json:"fidelity,omitzero"`
	Variants         []Variant       `json:"variants,omitempty" jsonschema_description:"Changes to try, in this order."`
	Search           *Search         `json:"search,omitempty" jsonschema_description:"auto for the engine's catalogue, or the flags and variables to search."`
	AwaitProposals   bool            `json:"await_proposals,omitempty" jsonschema_description:"Stay open for gainsay propose, until the session is stopped or its budget is spent."`
	AllowInProposals []string        `json:"allow_in_proposals,omitempty" jsonschema_description:"What proposals may use although it is unsafe: command, container, and flags and variables by name."`
	Sweep            *Sweep          `json:"sweep,omitempty" jsonschema_description:"Compares the baseline and the best under several loads, as in {concurrency: [1, 4, 16]}."`
}

// Options holds what resolving a plan needs besides its text.
type Options struct {
	// Environ holds NAME=value pairs, as os.Environ returns them.
	Environ []string
	// NoEval turns the accuracy and fidelity checks off. EvalOnly resolves the accuracy check alone, without load or variants.
	NoEval, EvalOnly bool
	// Budget replaces the plan's, unless it is nil.
	Budget *time.Duration
	// Unsandboxed lets model-written code run without a sandbox.
	Unsandboxed bool
	// Elsewhere says that other machines will launch it, so its programs and secrets need not be on this one.
	Elsewhere bool
	// Preview says that the plan will only be shown. What this machine lacks is then listed, and neither refused nor
	// downloaded, so the result may not be fit to start a session.
	Preview bool
	// AskHub allows requests to a model hub for a model's config.json and the sizes of its files.
	AskHub bool
	// Progress receives download progress. It may be nil.
	Progress io.Writer
}

// Resolved is a plan with everything filled in except the values of secrets.
type Resolved struct {
	Plan events.Plan
	// Blobs hold the data that Plan refers to by hash. They must be stored before it.
	Blobs [][]byte
	// Missing says what this machine lacks to run the plan, and Downloads what a session would fetch. Both are whole only in a preview.
	Missing   []string
	Downloads []Download
}

// Load reads and resolves the plan in a YAML or JSON file.
func Load(ctx context.Context, path string, options Options) (*Resolved, error) {
	text, err := input.ReadAtMost(path, limit.PlanBytes)
	if err != nil {
		return nil, err
	}
	return Parse(ctx, text, path, filepath.Dir(path), options)
}

// Parse resolves a plan's text. Errors use name as the file name, and relative paths start at dir.
func Parse(ctx context.Context, text []byte, name, dir string, options Options) (*Resolved, error) {
	r, err := newResolver(dir, options)
	if err != nil {
		return nil, err
	}
	lines := keyLines{}
	var f File
	root, err := parseYAML(string(text))
	if err == nil {
		err = lines.decode("", root, reflect.ValueOf(&f).Elem())
	}
	if err == nil {
		stem := strings.TrimSuffix(filepath.Base(name), ".gz")
		f.Name = cmp.Or(f.Name, strings.TrimSuffix(stem, filepath.Ext(stem)))
		err = r.resolve(ctx, f, lines)
	}
	if err == nil {
		err = r.checkStored()
	}
	if err != nil {
		return nil, lines.locate(name, err)
	}
	return &r.Resolved, nil
}

// resolver builds a Resolved, a section at a time.
type resolver struct {
	Options
	Resolved
	environ map[string]string
	// engine is the baseline's engine.
	engine  engine.Engine
	configs configs
	// otherHardware says that this machine cannot run the baseline, so the one that does will differ from it.
	otherHardware bool
}

const defaultSeed = 1

func newResolver(dir string, options Options) (*resolver, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, errors.Wrap(err, "finding the plan's folder")
	}
	r := &resolver{Options: options, environ: environ.Map(options.Environ)}
	r.Plan = events.Plan{Seed: defaultSeed, Dir: dir, Variants: []events.Variant{}, Notes: []string{}}
	return r, nil
}

// resolve reads data files last, so that a mistake elsewhere is reported before any download starts.
func (r *resolver) resolve(ctx context.Context, f File, lines keyLines) error {
	if err := check("", reflect.ValueOf(f)); err != nil {
		return err
	}
	if err := checkName("name", f.Name); err != nil {
		return err
	}
	p := &r.Plan
	p.Name, p.Seed, p.Budget = f.Name, ptr.Or(f.Seed, defaultSeed), cmp.Or(r.Budget, (*time.Duration)(f.Budget))
	if err := r.server(f.Server); err != nil {
		return err
	}
	if p.Server.IsRunning() && !r.EvalOnly {
		if err := forRunning(&f); err != nil {
			return err
		}
	}
	w, err := r.workload(f.Workload)
	if err != nil {
		return err
	}
	r.withinRate(f.Workload, &w)
	if err := r.grading(f.Grading, f.Workload.Kind, w); err != nil {
		return err
	}
	if err := r.capacity(f, &w); err != nil {
		return err
	}
	if err := r.guards(f.Grading.Guards); err != nil {
		return err
	}
	if !r.EvalOnly {
		p.Workload = &w
		if err := r.variants(f.Variants, f.Server.Engine != "", lines); err != nil {
			return err
		}
		if err := r.sweep(f.Sweep); err != nil {
			return err
		}
		if err := r.workloadData(&w, f.Workload.Data); err != nil {
			return err
		}
		if err := checkAllowed(f.AllowInProposals); err != nil {
			return err
		}
		p.AwaitProposals, p.AllowInProposals = f.AwaitProposals, f.AllowInProposals
		if f.Search.wanted() {
			p.Search = &events.Search{}
		}
	}
	if p.SeeksCapacity() && !r.EvalOnly && !p.TriesVariants() && !f.Accuracy.Given && !f.Fidelity.Given {
		f.Accuracy.Off, f.Accuracy.Given = true, true // There will be no answers to compare with the baseline's.
	}
	if err := r.checks(ctx, f.Accuracy, f.Fidelity, w); err != nil {
		return err
	}
	r.readModel(ctx, p.Search != nil && (f.Search.Auto || f.Search.GPUs != nil))
	r.noteShortContext()
	r.noteLoad()
	r.previewLaunches(ctx)
	if p.Search == nil {
		return nil
	}
	// The search comes last, because it may have to start the engine to list its flags.
	return r.search(ctx, f.Search)
}

func (r *resolver) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.Plan.Notes, note) {
		r.Plan.Notes = append(r.Plan.Notes, note)
	}
}

func (r *resolver) addBlob(blob []byte) {
	if blob != nil {
		r.Blobs = append(r.Blobs, blob)
	}
}

const maxNameBytes = 200

func checkName(key, name string) error {
	if strings.TrimSpace(name) == "" {
		return atKey(key, "Give it a short name that says what it is, such as fp8-kv.", "the name is missing or empty")
	}
	if len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl) {
		return atKey(key, "Shorten it; a variant can say more in its note.", "a name must be one line of at most %d bytes", maxNameBytes)
	}
	return checkLiteral(key, "the name", "", name)
}

// Package scaffold drafts a plan from a launch line.
//
// The plan's baseline has the same words and variables as the line. Credentials become references, so that none appears in a
// draft or an error. Relative paths are made absolute if the plan is saved in another folder. Drafting writes nothing;
// [Write] saves a draft.
package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/environ"
	"gainsay/internal/launch/engine"
	"gainsay/internal/plan"
	"gainsay/internal/plan/origin"
)

// Choices holds the user's settings besides the line, each as written in a plan. An empty one gets a default.
type Choices struct {
	Name, Budget, Engine, Model, Objective string
	Concurrency, InputTokens, OutputTokens string
	// Limits makes capacity the default objective, and TargetRate and GPUHourUSD size and price its deployment.
	Limits, TargetRate, GPUHourUSD string
	// FidelityLimit is the most requests of the fidelity check.
	FidelityLimit string
	// Prompts is a file of prompts or requests, or a trace, relative to Options.WorkDir.
	Prompts string
}

// Options say where a line was typed and where its plan will be.
type Options struct {
	Choices
	// Environ holds NAME=value pairs, as os.Environ returns them.
	Environ []string
	// WorkDir and PlanDir are absolute.
	WorkDir, PlanDir string
	// Schema is the plan's JSON Schema as editors should find it from PlanDir, or empty.
	Schema string
}

// Draft is a plan's text, and what it says of the launch.
type Draft struct {
	// Path is the file that it was written to, which the caller fills in; null for standard output.
	Path   *string           `json:"path"`
	Engine string            `json:"engine"`
	Argv   []string          `json:"argv"`
	Env    map[string]string `json:"env"`
	Unset  []string          `json:"unset"`
	// Container is null when Argv runs on the host itself.
	Container *events.Container `json:"container"`
	// Search is true when the engine has a catalogue, and the plan therefore says search: auto.
	Search bool `json:"search"`
	// Secrets names the variables that have to be exported when the plan is run.
	Secrets []string `json:"secrets"`
	// Notes say what was left out or changed.
	Notes []string `json:"notes"`
	// Problem says why the plan could not run here as it stands, such as a program that is not installed; null when it could.
	Problem *string `json:"problem"`
	Text    string  `json:"text"`
}

// New drafts the plan of a launch.
func New(ctx context.Context, launch origin.Launch, o Options) (*Draft, error) {
	d := &Draft{
		Argv: slices.Clone(launch.Words), Env: map[string]string{}, Unset: append([]string{}, launch.Unset...),
		Container: launch.Container, Secrets: []string{}, Notes: append([]string{}, launch.Notes...),
	}
	maps.Copy(d.Env, launch.Env)
	if err := o.settleGrading(); err != nil {
		return nil, err
	}
	inherited := environ.Map(o.Environ)
	e := engine.Guess(d.Argv)
	if o.Engine != "" {
		var err error
		if e, err = engine.Get(strings.ToLower(o.Engine)); err != nil {
			return nil, err
		}
	}
	d.Engine, d.Search = e.Name, e.Catalogue != ""
	d.hideCredentials(e, launch.Credentials, inherited)
	from := absolute(o.WorkDir, launch.Dir)
	settings := d.settings(e, from)
	if !sameFolder(from, o.PlanDir) {
		d.anchorSettings(e, settings, from)
		d.anchorPaths(e, from, inherited)
	}
	if o.Prompts != "" && !sameFolder(o.WorkDir, o.PlanDir) {
		o.Prompts = absolute(o.WorkDir, o.Prompts)
	}
	whole := settings.WriteOut(e, d.Argv)
	t := d.template(ctx, e, whole, o)
	if err := d.fitFile(&t, e, e.Spelling.Parse(whole).Flags, o); err != nil {
		return nil, err
	}
	if err := d.check(ctx, t, o); err != nil {
		return nil, err
	}
	if why := partOfServer(e.Spelling.Parse(whole).Flags); why != "" {
		d.Problem = &why
	}
	d.Text = t.text()
	return d, nil
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func (d *Draft) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(d.Notes, note) {
		d.Notes = append(d.Notes, note)
	}
}

// check refuses invalid choices. A problem with the line itself is only recorded, since the user can fix it in the plan.
func (d *Draft) check(ctx context.Context, t template, o Options) error {
	// A search would start the engine to list its flags.
	t.Search = false
	options := plan.Options{Environ: slices.Clone(o.Environ), Elsewhere: true}
	choices := t
	choices.Engine, choices.Command, choices.Env, choices.Container = "", "server --port {port}", nil, nil
	if _, err := plan.Parse(ctx, []byte(choices.text()), defaultName, o.PlanDir, options); err != nil {
		// The line number is dropped, since the user never sees this text.
		_, cause, _ := strings.Cut(err.Error(), ": ")
		return badinput.Errorf(cmp.Or(errors.FlattenHints(err), "See 'gainsay init --help'."), "the plan would be refused: %s", cause)
	}
	options.Elsewhere = false
	for _, name := range d.Secrets {
		options.Environ = append(options.Environ, name+"=exported")
	}
	resolved, err := plan.Parse(ctx, []byte(t.text()), defaultName, o.PlanDir, options)
	switch {
	case badinput.Is(err):
		_, cause, _ := strings.Cut(err.Error(), ": ")
		d.Problem = new(strings.TrimSpace(cause + ". " + errors.FlattenHints(err)))
	case err != nil:
		return err
	default:
		d.Notes = append(d.Notes, resolved.Plan.Notes...)
	}
	return nil
}

const defaultName = "plan"

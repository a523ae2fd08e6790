package flaglist

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/verdict/search"
)

// Findings is the result of checking a plan against its engines' help. Each finding is a sentence or two that names flags
// but never their values.
type Findings struct {
	// Lacking reports flags that the engine does not have, which would make a launch fail.
	Lacking []string
	// Doubtful reports values and variables that the help does not list. These are only warnings, since an engine often
	// accepts more than it lists.
	Doubtful []string
	// Unchecked says which launches could not be checked, and why.
	Unchecked []string
}

// Review checks the baseline, each variant on top of it, and each setting of the search. Before a long wait it writes a line
// to progress. An engine that gives no help is reported as a finding, not as an error.
func Review(ctx context.Context, plan *events.Plan, environ []string, progress io.Writer) (Findings, error) {
	if reason := whyNotLocal(plan.Server); reason != "" {
		return Findings{Unchecked: []string{"the flags were not checked: " + reason + "."}}, nil
	}
	r := review{plan: plan, environ: environ, progress: progress, results: map[string]helpResult{}}
	r.inherited = r.check(ctx, "baseline", plan.Server.Baseline)
	try := func(who string, v events.Variant) error {
		launch, _, err := recipe.Apply(plan.Server, plan.Server.Baseline, v)
		if err == nil {
			r.check(ctx, who, launch)
		}
		return errors.Wrap(err, who)
	}
	for _, v := range plan.Variants {
		if err := try("variant "+v.Name, v); err != nil {
			return Findings{}, err
		}
	}
	if plan.Search != nil {
		for _, lever := range plan.Search.Levers {
			for _, s := range lever.Settings {
				if err := try("the search's "+lever.Name, search.AsVariant(s)); err != nil {
					return Findings{}, err
				}
			}
		}
	}
	return r.Findings, errors.WithStack(ctx.Err())
}

type review struct {
	Findings
	plan     *events.Plan
	environ  []string
	progress io.Writer
	results  map[string]helpResult
	// failedWords is the first program that was asked, if it gave no list. It is not asked again for each variant, since
	// every attempt could take until the timeout.
	failedWords  []string
	failedResult helpResult
	// inherited holds the baseline's findings, which are not repeated for each variant.
	inherited []string
}

// helpResult holds either a list or the reason why there is none.
type helpResult struct {
	list         *List
	name, reason string
}

func (r *review) ask(ctx context.Context, launch events.Launch) helpResult {
	p, reason := recognise(launch, r.plan.Dir, r.environ)
	if p == nil {
		return helpResult{reason: reason}
	}
	if slices.Equal(p.words, r.failedWords) {
		return r.failedResult
	}
	key := fmt.Sprintf("%q %q", p.words, p.env)
	a, asked := r.results[key]
	if !asked {
		var err error
		a.name = p.name()
		a.list, err = p.list(ctx, r.progress)
		if err != nil {
			a.reason = err.Error()
			if len(r.results) == 0 {
				r.failedWords, r.failedResult = p.words, a
			}
		}
		r.results[key] = a
	}
	return a
}

// check records the findings for one launch, and also returns them without the launch's name.
func (r *review) check(ctx context.Context, who string, launch events.Launch) (found []string) {
	report := func(into *[]string, format string, args ...any) {
		what := fmt.Sprintf(format, args...)
		found = append(found, what)
		if finding := who + ": " + what; !slices.Contains(r.inherited, what) && !slices.Contains(*into, finding) {
			*into = append(*into, finding)
		}
	}
	a := r.ask(ctx, launch)
	if a.list == nil {
		report(&r.Unchecked, "the flags were not checked: %s.", a.reason)
		return found
	}
	for _, f := range a.list.spelling.Parse(launch.Argv).Flags {
		switch known := a.list.Find(f.Words[0]); {
		case known == nil:
			report(&r.Lacking, "%s has no flag %s. %s", a.name, f.Written(), a.list.advice(f.Words[0]))
		case a.list.spelling.NoEquals && f.Words[0] != f.Written():
			report(&r.Lacking, "%s does not take %s=VALUE. Put a space in place of the =.", a.name, f.Written())
		case len(f.Values) > 0 && !strings.Contains(f.Name, ".") && !known.Allows(f.Values[0]):
			report(&r.Doubtful, "%s does not list this value of %s. It lists %s.", a.name, f.Written(), strings.Join(known.Choices, ", "))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(launch.Env)) {
		if !a.list.Reads(name) {
			report(&r.Doubtful, "%s does not list the variable %s. %s", a.name, name, suggestion(wording.Nearest(name, a.list.variables)))
		}
	}
	return found
}

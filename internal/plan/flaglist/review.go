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

// Findings is what came of holding a plan against its engines' help. Each is a sentence or two, which names flags and never their values.
type Findings struct {
	// Lacking are flags that would stop a launch.
	Lacking []string
	// Doubtful are values and variables that the help does not list. An engine often takes more than it lists.
	Doubtful []string
	// Unchecked says which launches could not be checked, and why.
	Unchecked []string
}

// Review checks the baseline, each variant on top of it, and each setting of the search. It tells progress of a long wait.
// An engine that fails to answer is a finding and no error.
func Review(ctx context.Context, plan *events.Plan, environ []string, progress io.Writer) (Findings, error) {
	if reason := elsewhere(plan.Server); reason != "" {
		return Findings{Unchecked: []string{"the flags were not checked: " + reason + "."}}, nil
	}
	r := review{plan: plan, environ: environ, progress: progress, answers: map[string]answer{}}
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
	answers  map[string]answer
	// silent is the first program asked, if it gave no list. It is not waited for again under each variant's variables.
	silent  []string
	silence answer
	// inherited holds what was said of the baseline, which is not said again of each variant.
	inherited []string
}

// answer has either a list or the reason for none.
type answer struct {
	list         *List
	name, reason string
}

func (r *review) ask(ctx context.Context, launch events.Launch) answer {
	p, reason := recognise(launch, r.plan.Dir, r.environ)
	if p == nil {
		return answer{reason: reason}
	}
	if slices.Equal(p.words, r.silent) {
		return r.silence
	}
	key := fmt.Sprintf("%q %q", p.words, p.env)
	a, asked := r.answers[key]
	if !asked {
		var err error
		a.name = p.name()
		a.list, err = p.list(ctx, r.progress)
		if err != nil {
			a.reason = err.Error()
			if len(r.answers) == 0 {
				r.silent, r.silence = p.words, a
			}
		}
		r.answers[key] = a
	}
	return a
}

// check records what is wrong with one launch, and returns it without the launch's name.
func (r *review) check(ctx context.Context, who string, launch events.Launch) (said []string) {
	say := func(into *[]string, format string, args ...any) {
		what := fmt.Sprintf(format, args...)
		said = append(said, what)
		if finding := who + ": " + what; !slices.Contains(r.inherited, what) && !slices.Contains(*into, finding) {
			*into = append(*into, finding)
		}
	}
	a := r.ask(ctx, launch)
	if a.list == nil {
		say(&r.Unchecked, "the flags were not checked: %s.", a.reason)
		return said
	}
	for _, f := range a.list.spelling.Parse(launch.Argv).Flags {
		switch known := a.list.Find(f.Words[0]); {
		case known == nil:
			say(&r.Lacking, "%s has no flag %s. %s", a.name, f.Written(), a.list.advice(f.Words[0]))
		case a.list.spelling.NoEquals && f.Words[0] != f.Written():
			say(&r.Lacking, "%s does not take %s=VALUE. Put a space in place of the =.", a.name, f.Written())
		case len(f.Values) > 0 && !strings.Contains(f.Name, ".") && !known.Allows(f.Values[0]):
			say(&r.Doubtful, "%s does not list this value of %s. It lists %s.", a.name, f.Written(), strings.Join(known.Choices, ", "))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(launch.Env)) {
		if !a.list.Reads(name) {
			say(&r.Doubtful, "%s does not list the variable %s. %s", a.name, name, suggestion(wording.Nearest(name, a.list.variables)))
		}
	}
	return said
}

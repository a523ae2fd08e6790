package cli

import (
	"context"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/container"
	"gainsay/internal/session/manifest"
	"gainsay/internal/session/summary"
)

// RecipeOptions are the argument and flags of recipe.
type RecipeOptions struct {
	Session, Format string
	// Host, Port and Image replace the measured ones, unless they are empty.
	Host, Image string
	Port        int
}

var manifestFormats = map[string]func(manifest.Source) (string, error){"compose": manifest.Source.Compose, "kubernetes": manifest.Source.Kubernetes}

// Recipe prints a session's best launch.
func Recipe(ctx context.Context, out Output, at Location, o RecipeOptions) error {
	out.JSON = out.JSON || o.Format == "json"
	if o.Image != "" {
		if err := container.Check(events.Container{Image: o.Image}); err != nil {
			return errors.Wrap(err, "--image")
		}
	}
	return at.withView(ctx, o.Session, func(s *store.Store, view *summary.View) error {
		if view.Session().Best.Recipe != nil {
			return printRecipe(out, view, o)
		}
		id := view.State.Session
		err := errors.WithHint(errors.Newf("session %s has no recipe: it has not measured a launch line", id), "see why with: "+at.commandLine("show", id))
		if o.Session != "" {
			return err
		}
		// An import has figures, but Gainsay never launched its server.
		if other := latestMatching(ctx, s, func(row summary.Listing) bool { return row.Session != id && row.Objective != nil && !row.Imported }); other != "" {
			err = errors.WithHint(err, "for the latest session that measured a server: "+at.commandLine("recipe", other))
		}
		return err
	})
}

func printRecipe(out Output, view *summary.View, o RecipeOptions) (err error) {
	s := view.Session()
	best, caveats := s.Best, s.RecipeCaveats()
	source := manifest.Source{Host: o.Host, Port: o.Port, Image: o.Image, Exists: exists}
	source.TakeBest(&view.State)
	text := *best.Recipe + "\n"
	switch write := manifestFormats[o.Format]; {
	case write != nil:
		text, err = write(source)
	case o.Image != "" && source.Launch.Container == nil:
		err = badinput.Errorf("add --format compose or --format kubernetes", "--image is for a container, and this session ran none")
	case o.Host != "" || o.Port != 0 || o.Image != "":
		var notes []string
		best.Argv, best.Env, notes, err = source.Line()
		line := best.Line()
		best.Recipe, caveats, text = &line, append(caveats, notes...), line+"\n"
	}
	if err != nil {
		return err
	}
	if s.CheckWasVoid() {
		// All three formats take this comment, so the warning stays with a recipe that is saved to a file.
		text = "# This recipe's " + summary.NotChecked + ": the baseline scored too low for a drop to show.\n" + text
	}
	out.note(caveats...)
	return out.print(best, text)
}

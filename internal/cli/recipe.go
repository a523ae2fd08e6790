package cli

import (
	"context"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/ptr"
	"gainsay/internal/cli/console"
	"gainsay/internal/launch/container"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/session/manifest"
	"gainsay/internal/session/summary"
)

// RecipeOptions are the argument and flags of recipe.
type RecipeOptions struct {
	Session, Format string
	// Host, Port and Image replace those of the user's line, unless they are empty.
	Host, Image string
	Port        int
	// Replicas, unless it is 0, replaces the number that the session's target takes.
	Replicas int
}

var manifestFormats = map[string]func(manifest.Source) (string, error){
	"compose": manifest.Source.Compose, "kubernetes": manifest.Source.Kubernetes, "systemd": manifest.Source.Systemd,
}

// Recipe prints a session's best launch.
func Recipe(ctx context.Context, out Output, at Location, o RecipeOptions) error {
	out.JSON = out.JSON || o.Format == "json"
	if o.Image != "" {
		if err := container.Check(events.Container{Image: o.Image}); err != nil {
			return errors.Wrap(err, "--image")
		}
	}
	return at.withChosen(ctx, out, o.Session, withRecipe, func(_ *store.Store, view *summary.View) error {
		if view.Session().Best.Recipe != nil {
			return printRecipe(out, at, view, o)
		}
		id := summary.ShortID(view.State.Session)
		if view.Session().Running {
			return errors.Newf("session %s has no recipe: %s", id, summary.NoRecipe)
		}
		return errors.WithHint(errors.Newf("session %s has no recipe: it has not measured a launch line", id), "see why with: "+view.Command("show"))
	})
}

func printRecipe(out Output, at Location, view *summary.View, o RecipeOptions) error {
	s := view.Session()
	to := recipe.Address{Host: strings.Trim(o.Host, "[]"), Port: o.Port}
	write := manifestFormats[o.Format]
	if o.Image != "" && (write == nil || o.Format == "systemd") && view.State.Best.Container == nil {
		return badinput.Errorf("add --format compose or --format kubernetes", "--image is for a container, and this session ran none")
	}
	line, err := view.Recipe(to, o.Image)
	if err != nil {
		return err
	}
	best := s.Sized(line)
	text, size := *best.Recipe+"\n", manifest.Size{}
	if best.Replicas != nil {
		size = manifest.Size{Replicas: *best.Replicas, GPUs: ptr.Value(best.GPUsPerReplica), TargetRate: *s.Sizing.TargetRate}
		text += "# This starts one replica, and " + size.String() + ".\n"
	} else if s.Sizing != nil && s.Sizing.TargetRate != nil {
		out.warn("the recipe is not sized for the target rate. " + s.Sizing.NoFigure(s.Capacity))
	}
	if write != nil {
		source := manifest.Source{Size: size, Address: to, Image: o.Image, Replicas: o.Replicas, Exists: exists, LookPath: exec.LookPath}
		if account, err := user.Current(); err == nil {
			source.User = account.Username
		}
		if at.URL == "" {
			if source.Store, err = filepath.Abs(at.Dir); err != nil {
				return errors.Wrap(err, "locating the store")
			}
		}
		source.TakeBest(&view.State)
		if text, err = write(source); err != nil {
			return err
		}
	}
	// All formats but JSON take these comments, so the warnings stay with a recipe that is saved to a file.
	if s.CheckWasVoid() {
		text = "# This recipe's " + summary.NotChecked + ": the baseline scored too low for a drop to show.\n" + text
	}
	if s.Status == events.StatusWithdrawn {
		text = "# This recipe's session has been withdrawn.\n" + text
	}
	if err := console.Diff(out.Stderr, line); err != nil {
		return err
	}
	out.note(append(s.RecipeCaveats(), best.Notes...)...)
	return out.print(best, text)
}

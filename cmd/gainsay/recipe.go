package main

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/container"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/session/manifest"
	"gainsay/internal/session/summary"
)

func init() { register(recipeCommand) }

var (
	recipeFormats = []string{"sh", "json", "compose", "kubernetes"}
	manifests     = map[string]func(manifest.Source) (string, error){"compose": manifest.Source.Compose, "kubernetes": manifest.Source.Kubernetes}
	hostName      = regexp.MustCompile(`^(?:\w[\w.-]*)?$`)
)

func recipeCommand(a *app) *cobra.Command {
	var format string
	source := manifest.Source{Exists: exists}
	cmd := &cobra.Command{
		Use:     "recipe [SESSION]",
		GroupID: groupTuning,
		Short:   "Print the best launch, for sh, Compose or Kubernetes",
		Long: `Recipe prints the line exactly as it was measured, and nothing else on stdout. That
server listens on loopback, at the port of its last trial. With --host or --port it
listens there instead, and whichever you leave out is as your own line had it.

The Compose and Kubernetes forms begin with notes on what could not be carried over.`,
		Example: "  gainsay recipe > serve.sh\n  gainsay recipe --host 0.0.0.0 --port 8000\n  gainsay recipe --format compose > compose.yaml",
		Args:    cobra.MaximumNArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&format, "format", "sh", "print it as `FORMAT`: sh, json, compose or kubernetes")
	flags.StringVar(&source.Host, "host", "", "serve at `ADDRESS`, such as 0.0.0.0")
	flags.IntVar(&source.Port, "port", 0, "serve at `PORT`")
	flags.StringVar(&source.Image, "image", "", "the container's `IMAGE` (default: the one that was measured, or else the engine's usual one)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case !slices.Contains(recipeFormats, format):
			return badinput.Errorf("the formats are "+strings.Join(recipeFormats, ", "), "unknown --format %q", format)
		case a.json && format != "json" && flags.Changed("format"):
			return badinput.Errorf("give one of them", "--json and --format %s ask for two formats", format)
		case flags.Changed("port") && (source.Port < 1 || source.Port > 65535):
			return badinput.Errorf("give a number from 1 to 65535", "--port %d is not a port", source.Port)
		case !hostName.MatchString(source.Host) && net.ParseIP(strings.Trim(source.Host, "[]")) == nil:
			return badinput.Errorf("give it alone, such as 0.0.0.0, and the port with --port", "--host is not a host's name or address")
		case source.Image != "":
			if err := container.Check(events.Container{Image: source.Image}); err != nil {
				return errors.Wrap(err, "--image")
			}
		}
		if a.json {
			format = "json"
		}
		return a.withView(cmd.Context(), args, func(s *store.Store, view *summary.View) error {
			if view.Session().Best.Recipe != nil {
				return a.printRecipe(view, format, source)
			}
			id := view.State.Session
			err := errors.WithHint(errors.Newf("session %s has no recipe: it has not measured a launch line", id), "see why with: "+a.commandLine("show", id))
			if line := a.suggest(cmd.Context(), s, args, func(row summary.Listing) bool { return row.Session != id && row.Objective != nil }); line != "" {
				return errors.WithHint(err, "for the latest session that measured a server: "+line)
			}
			return err
		})
	}
	return cmd
}

func (a *app) printRecipe(view *summary.View, format string, source manifest.Source) (err error) {
	s := view.Session()
	best, caveats := s.Best, s.RecipeCaveats()
	source.TakeBest(&view.State)
	var text string
	switch write := manifests[format]; {
	case write != nil:
		text, err = write(source)
	case source.Image != "" && source.Launch.Container == nil:
		err = badinput.Errorf("add --format compose or --format kubernetes", "--image is for a container, and this session ran none")
	case source.Host != "" || source.Port != 0 || source.Image != "":
		var notes []string
		best.Argv, best.Env, notes, err = source.Line()
		line := recipe.Shell(best.Argv, best.Env, best.Unset)
		if best.Dir != nil {
			line = recipe.Shell([]string{"cd", *best.Dir}, nil, nil) + " && " + line
		}
		best.Recipe, caveats, text = &line, append(caveats, notes...), line+"\n"
	default:
		text = *best.Recipe + "\n"
	}
	if err != nil {
		return err
	}
	for _, caveat := range caveats {
		a.note(caveat)
	}
	if format == "json" {
		return a.printJSON(best)
	}
	_, err = fmt.Fprint(a.stdout, text)
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

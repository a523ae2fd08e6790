package main

import (
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"gainsay/internal/base/badinput"
	"gainsay/internal/cli"
)

var (
	recipeFormats = []string{"sh", "json", "compose", "kubernetes", "systemd"}
	hostName      = regexp.MustCompile(`^(?:\w[\w.-]*)?$`)
)

const maxReplicas = 1000

func recipeCommand(g *globals) *cobra.Command {
	var o cli.RecipeOptions
	cmd := &cobra.Command{
		Use:   "recipe [SESSION]",
		Short: "Print the best launch, for sh, Compose, Kubernetes or systemd",
		Long: `Recipe prints your own line with the changes that were kept, at your line's address,
and nothing else on stdout. The changes go to stderr, as a diff. --host and --port
replace those parts of the address. SESSION defaults to the latest that has a recipe.

Compose, Kubernetes and systemd get the replicas that the plan's target rate takes,
each with its own GPUs. Those forms begin with notes on what to check.`,
		Example: "  gainsay recipe > serve.sh\n  gainsay recipe --host 0.0.0.0 --port 8000\n  gainsay recipe --format compose > compose.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch given := cmd.Flags().Changed; {
			case !slices.Contains(recipeFormats, o.Format):
				return badinput.Errorf("the formats are "+strings.Join(recipeFormats, ", "), "unknown --format %q", o.Format)
			case g.out.JSON && o.Format != "json" && given("format"):
				return badinput.Errorf("give one of them", "--json and --format %s ask for two formats", o.Format)
			case given("port") && (o.Port < 1 || o.Port > 65535):
				return badinput.Errorf("give a number from 1 to 65535", "--port %d is not a port", o.Port)
			case given("replicas") && (o.Replicas < 1 || o.Replicas > maxReplicas):
				return badinput.Errorf("give a number from 1 to "+strconv.Itoa(maxReplicas), "--replicas %d is out of range", o.Replicas)
			case given("replicas") && (o.Format == "sh" || o.Format == "json"):
				return badinput.Errorf("add --format compose, kubernetes or systemd", "--replicas does not apply to a single launch line")
			case !hostName.MatchString(o.Host) && net.ParseIP(strings.Trim(o.Host, "[]")) == nil:
				return badinput.Errorf("give it alone, such as 0.0.0.0, and the port with --port", "--host is not a host's name or address")
			}
			return call(g, cli.Recipe, &o, &o.Session)(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Format, "format", "sh", "print it as `FORMAT`: sh, json, compose, kubernetes or systemd")
	flags.IntVar(&o.Replicas, "replicas", 0, "run `N` replicas: in the cluster, or on one host (default: what the target rate takes)")
	flags.StringVar(&o.Host, "host", "", "serve at `ADDRESS`, such as 0.0.0.0")
	flags.IntVar(&o.Port, "port", 0, "serve at `PORT`")
	flags.StringVar(&o.Image, "image", "", "the container's `IMAGE` (default: the one that was measured, or else the engine's usual one)")
	return cmd
}

package main

import (
	"cmp"
	"io"
	"iter"
	"os"

	"github.com/spf13/cobra"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/buildinfo"
)

// app holds what every subcommand shares.
type app struct {
	stdout, stderr io.Writer
	storeDir       string
	natsURL        string
	credsFile      string
	command        string
	json           bool
}

// The groups of the help page.
const (
	groupTuning    = "tuning"
	groupMeasuring = "measuring"
	groupAnalysis  = "analysis"
	groupAudit     = "audit"
	groupFleet     = "fleet"
)

// subcommands is filled by each subcommand's own file.
var subcommands []func(*app) *cobra.Command

func register(build func(*app) *cobra.Command) { subcommands = append(subcommands, build) }

func rootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Version:       buildinfo.Describe(),
		Use:           "gainsay",
		Short:         "Tune an LLM inference server, and keep only what is proven faster and no less accurate",
		Example:       "  gainsay demo\n  gainsay check plan.yaml && gainsay run plan.yaml",
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          noSuchCommand,
		RunE:          func(cmd *cobra.Command, _ []string) error { return cmd.Help() },

		SuggestionsMinimumDistance: typoDistance,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Name() == cobra.ShellCompRequestCmd {
				return nil // The flags of the line to be completed have not been parsed yet.
			}
			a.command = cmd.Name()
			return a.chooseLog(cmd)
		},
	}
	root.SetVersionTemplate("gainsay {{.Version}}\n")
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(usageError)
	root.AddGroup(
		&cobra.Group{ID: groupTuning, Title: "Tuning:"},
		&cobra.Group{ID: groupMeasuring, Title: "Measuring:"},
		&cobra.Group{ID: groupAnalysis, Title: "Analysis:"},
		&cobra.Group{ID: groupAudit, Title: "Audit:"},
		&cobra.Group{ID: groupFleet, Title: "Fleet:"},
	)
	flags := root.PersistentFlags()
	flags.StringVar(&a.storeDir, "store", "", "keep the log in `DIR` (default $GAINSAY_STORE, or .gainsay)")
	flags.StringVar(&a.natsURL, "nats", "", "keep the log on the NATS server at `URL` (default $GAINSAY_NATS)")
	flags.StringVar(&a.credsFile, "creds", "", "with --nats: act as the role whose credentials are in `FILE` (default $GAINSAY_CREDS)")
	flags.BoolVar(&a.json, "json", false, "print one JSON document on stdout")

	for _, build := range subcommands {
		cmd := build(a)
		if check := cmd.Args; check != nil {
			cmd.Args = func(cmd *cobra.Command, args []string) error { return usageError(cmd, check(cmd, args)) }
		}
		root.AddCommand(cmd)
	}
	addHelp(root)
	a.addCompletion(root)
	return root
}

// commands yields a command and all those below it.
func commands(root *cobra.Command) iter.Seq[*cobra.Command] {
	return func(yield func(*cobra.Command) bool) {
		for queue := []*cobra.Command{root}; len(queue) > 0 && yield(queue[0]); {
			queue = append(queue[1:], queue[0].Commands()...)
		}
	}
}

// chooseLog settles where the log is. A flag beats both variables.
func (a *app) chooseLog(cmd *cobra.Command) error {
	if a.storeDir != "" && a.natsURL != "" {
		return badinput.Errorf("give one of them", "%s: --store and --nats name two different logs", cmd.Name())
	}
	if a.storeDir == "" && a.natsURL == "" {
		a.natsURL = os.Getenv("GAINSAY_NATS")
		a.storeDir = defaultStore()
	}
	if a.natsURL == "" {
		if a.credsFile != "" {
			return badinput.Errorf("add --nats URL, or set GAINSAY_NATS", "%s: --creds is for a NATS server, and none is named", cmd.Name())
		}
		return nil
	}
	a.credsFile = cmp.Or(a.credsFile, os.Getenv("GAINSAY_CREDS"))
	return nil
}

func defaultStore() string { return cmp.Or(os.Getenv("GAINSAY_STORE"), ".gainsay") }

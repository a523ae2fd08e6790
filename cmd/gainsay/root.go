package main

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"gainsay/internal/badinput"
	"gainsay/internal/buildinfo"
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
	version, _ := buildinfo.Read()
	root := &cobra.Command{
		Version:       version,
		Use:           "gainsay",
		Short:         "Tune an LLM inference server, and keep only what is proven faster and no less accurate",
		Example:       "  gainsay demo\n  gainsay check plan.yaml && gainsay run plan.yaml",
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          noSuchCommand,
		RunE:          func(cmd *cobra.Command, _ []string) error { return cmd.Help() },

		SuggestionsMinimumDistance: 2,
		PersistentPreRunE:          func(cmd *cobra.Command, _ []string) error { return a.chooseLog(cmd) },
	}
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
	return root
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
	a.command = cmd.Name()
	return nil
}

func defaultStore() string { return cmp.Or(os.Getenv("GAINSAY_STORE"), ".gainsay") }

func usageError(cmd *cobra.Command, err error) error {
	return badinput.Mark(err, "usage: "+cmd.UseLine()+"\nsee '"+cmd.CommandPath()+" --help'")
}

func noSuchCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	hint := "'gainsay --help' lists the commands"
	if near := root.SuggestionsFor(args[0]); len(near) > 0 {
		hint = "did you mean " + strings.Join(near, " or ") + "?"
	}
	return badinput.Errorf(hint, "unknown command %q", args[0])
}

func (a *app) printJSON(v any) error {
	enc := json.NewEncoder(a.stdout)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}

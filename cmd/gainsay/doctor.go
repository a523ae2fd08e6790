package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"gainsay/events/store"
	"gainsay/internal/base/buildinfo"
	"gainsay/internal/cli/console"
	"gainsay/internal/cli/doctor"
)

func init() { register(doctorCommand) }

func doctorCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the engines, GPUs, container runtime, sandbox, store and bus",
		Long: `Doctor says what this machine has, and gives a remedy for whatever it lacks. It changes nothing.

Exit status: 1 when something stops every session, such as a damaged store, and otherwise 0.`,
		Example: "  gainsay doctor\n  gainsay doctor --nats tls://nats1.example.com --creds operator.creds --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report := doctor.Run(cmd.Context(), store.Options{Dir: a.storeDir, URL: a.natsURL, Credentials: a.credsFile})
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			if !a.json {
				fmt.Fprintf(a.stdout, "gainsay %s\n\n", buildinfo.Describe())
			}
			return failUnless(report.OK, printDocument(a, report, console.Doctor))
		},
	}
}

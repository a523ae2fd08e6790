package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func credentialsCommand(g *globals) *cobra.Command {
	var hosts []string
	var trustFile string
	cmd := &cobra.Command{
		Use:   "credentials DIR --host NAME...",
		Short: "Generate a fleet's certificate, NATS accounts and signing keys",
		Long: `Credentials writes DIR/server, which goes to each NATS server, and a file for each
role, which a client takes with --creds: operator, submitter, gate, launcher,
scorer, report and analyst. It overwrites nothing.`,
		Example: "  gainsay credentials creds --host nats1.example.com,nats2.example.com,nats3.example.com",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return cli.Credentials(g.out, args[0], hosts, trustFile) },
	}
	cmd.Flags().StringSliceVar(&hosts, "host", nil, "a DNS `NAME` or IP address at which a NATS server is reached; repeat it, or use commas")
	cmd.Flags().StringVar(&trustFile, "trust", "", "also trust the keys in `FILE`, an earlier trusted.keys, so that older sessions stay readable")
	return cmd
}

func createLogCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:     "create-log",
		Short:   "Create the log's streams, unless they exist",
		Long:    "With credentials only an operator can do this, and the services wait until it is done.",
		Example: "  gainsay create-log --nats tls://nats1.example.com --creds operator.creds",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cli.CreateLog(cmd.Context(), g.out, g.log) },
	}
}

package main

import (
	"fmt"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events/credentials"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
)

func init() {
	register(credentialsCommand)
	register(createLogCommand)
}

func credentialsCommand(a *app) *cobra.Command {
	var hosts []string
	var trustFile string
	cmd := &cobra.Command{
		Use:     "credentials DIR --host NAME...",
		GroupID: groupFleet,
		Short:   "Generate a fleet's certificate, NATS accounts and signing keys",
		Long: `Credentials writes DIR/server, which goes to each NATS server, and a file for each
role, which a client takes with --creds: operator, submitter, gate, launcher,
scorer, report and analyst. It overwrites nothing.`,
		Example: "  gainsay credentials creds --host nats1.example.com,nats2.example.com,nats3.example.com",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			earlier, err := earlierKeys(trustFile)
			if err != nil {
				return err
			}
			paths, err := credentials.Generate(args[0], hosts, earlier)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(struct {
					Files []string `json:"files"`
				}{paths})
			}
			for _, path := range paths {
				fmt.Fprintln(a.stdout, path)
			}
			fmt.Fprintln(a.stderr, "\nCopy the server folder to each NATS server, and give each host only its own role's file.\nOnce the servers run: gainsay create-log --nats URL --creds operator.creds")
			return nil
		},
	}
	cmd.Flags().StringSliceVar(&hosts, "host", nil, "a DNS `NAME` or IP address at which a NATS server is reached; repeat it, or use commas")
	cmd.Flags().StringVar(&trustFile, "trust", "", "also trust the keys in `FILE`, an earlier trusted.keys, so that older sessions stay readable")
	return cmd
}

func earlierKeys(path string) (*credentials.Trust, error) {
	if path == "" {
		return nil, nil
	}
	text, err := input.ReadFile(path)
	if err != nil {
		return nil, err
	}
	trust, err := credentials.ParseTrust(string(text))
	return trust, badinput.Mark(errors.Wrapf(err, "reading %s", path), "give --trust the trusted.keys of the earlier credentials")
}

func createLogCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "create-log",
		GroupID: groupFleet,
		Short:   "Create the log's streams, unless they exist",
		Long:    "With credentials only an operator can do this, and the services wait until it is done.",
		Example: "  gainsay create-log --nats tls://nats1.example.com --creds operator.creds",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStore(cmd.Context(), true, func(s *store.Store) error {
				ids, err := s.Log().Sessions(cmd.Context())
				if err != nil {
					return err
				}
				if a.json {
					return a.printJSON(struct {
						Sessions int `json:"sessions"`
					}{len(ids)})
				}
				fmt.Fprintf(a.stdout, "The log is ready. Sessions: %d\n", len(ids))
				return nil
			})
		},
	}
}

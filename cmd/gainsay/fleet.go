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

func fleetCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "fleet",
		Short:   "List the hosts, their slots and trials, and whatever is held up",
		Example: "  gainsay fleet\n  gainsay fleet drain gpu-07\n  gainsay fleet undrain gpu-07",
		Args:    noSuchCommand,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cli.Fleet(cmd.Context(), g.out, g.log) },

		SuggestionsMinimumDistance: typoDistance,
	}
	onHost := func(name, short string, run work[string]) *cobra.Command {
		return &cobra.Command{
			Use: name + " HOST", Short: short, Example: "  gainsay fleet " + name + " gpu-07",
			Args: withUsageHint(cobra.ExactArgs(1)), RunE: callWithArgument(g, run),
		}
	}
	cmd.AddCommand(
		onHost("drain", "Let a host finish its attempts and claim no more, also after a restart", cli.Drain),
		onHost("undrain", "Let a drained host claim attempts again", cli.Undrain),
	)
	return cmd
}

func submitCommand(g *globals) *cobra.Command {
	var o cli.SubmitOptions
	cmd := &cobra.Command{
		Use:   "submit PLAN",
		Short: "Start a session for the fleet's services to run, and print its id",
		Long: `Submit stores a plan and its data in the log. Its programs, models and secrets are
needed on the launchers' hosts, and not on this machine.

With --wait it shows progress, prints the session and exits as run does. Ctrl-C
then leaves the session running: 'gainsay stop' winds it down.`,
		Example: "  gainsay submit plan.yaml --nats nats://nats-1:4222\n  gainsay submit plan.yaml --wait --json",
		Args:    cobra.ExactArgs(1),
		RunE:    call(g, cli.Submit, &o, &o.Path),
	}
	cmd.Flags().BoolVar(&o.Wait, "wait", false, "show progress until the session ends, and print it")
	planFlags(cmd, &o.PlanOptions)
	return cmd
}

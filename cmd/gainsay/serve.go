package main

import (
	"context"
	"log/slog"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/events/store"
	"gainsay/internal/cli"
	"gainsay/internal/fleet"
	"gainsay/services/gate"
	"gainsay/services/report"
	"gainsay/services/scorer"
)

func serveCommand(g *globals) *cobra.Command {
	var o cli.ServeOptions
	cmd := &cobra.Command{
		Use:   "serve launcher|scorer|gate|report",
		Short: "Run one of the four services, for every session in the log",
		Long: `A fleet is any number of each service on one log, started in any order. A service
waits for NATS to come up, and outlives its outages.`,
		Example: "  gainsay serve gate --nats nats://nats-1:4222\n  gainsay serve launcher --allow vllm --listen :9464",
		Args:    noSuchCommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, errors.New("serve needs the name of a service"))
		},
		SuggestionsMinimumDistance: typoDistance,
	}
	cmd.PersistentFlags().StringVar(&o.Listen, "listen", "", "serve /healthz, /readyz and /metrics at `ADDRESS`; :PORT is loopback only")
	cmd.PersistentFlags().StringVar(&o.LogFormat, "log-format", "", "log as json or text (default text on a terminal, and otherwise json)")
	service := func(role events.Writer, short string, run cli.Service) *cobra.Command {
		return &cobra.Command{
			Use: string(role), Short: short, Example: "  gainsay serve " + string(role), Args: withUsageHint(cobra.NoArgs),
			RunE: func(cmd *cobra.Command, _ []string) error {
				return cli.Serve(cmd.Context(), g.out, g.log, o, role, run)
			},
		}
	}
	cmd.AddCommand(
		launcherCommand(g, &o),
		service(events.Gate, "Decide what to measure, and what to keep", func(ctx context.Context, s *store.Store, logger *slog.Logger) error {
			return gate.Run(ctx, s.Log(), gate.Config{Slots: fleet.NewCensus(s.Log()).Slots, Logger: logger})
		}),
		service(events.Scorer, "Grade answers", func(ctx context.Context, s *store.Store, logger *slog.Logger) error {
			return scorer.Run(ctx, s.Log(), scorer.Config{Logger: logger})
		}),
		service(events.Report, "Write the report of each session that ends", func(ctx context.Context, s *store.Store, logger *slog.Logger) error {
			signer, err := g.log.Signer(s)
			if err != nil {
				return err
			}
			return report.Run(ctx, s.Log(), report.Config{Signer: signer, Logger: logger})
		}),
	)
	return cmd
}

package main

import (
	"context"
	"log/slog"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/fleet"
	"gainsay/internal/fleet/daemon"
	"gainsay/services/gate"
	"gainsay/services/report"
	"gainsay/services/scorer"
)

func init() { register(serveCommand) }

// serveOptions are the flags of every service.
type serveOptions struct{ listen, logFormat string }

// service runs on an open store until ctx ends.
type service func(ctx context.Context, s *store.Store, logger *slog.Logger) error

func serveCommand(a *app) *cobra.Command {
	var options serveOptions
	cmd := &cobra.Command{
		Use:     "serve launcher|scorer|gate|report",
		GroupID: groupFleet,
		Short:   "Run one of the four services, for every session in the log",
		Long: `A fleet is any number of each service on one log, started in any order. A service
waits for NATS to come up, and outlives its outages.`,
		Example: "  gainsay serve gate --nats nats://nats-1:4222\n  gainsay serve launcher --allow vllm --listen :9464",
		Args:    noSuchCommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, errors.New("serve needs the name of a service"))
		},
		SuggestionsMinimumDistance: typoDistance,
	}
	cmd.PersistentFlags().StringVar(&options.listen, "listen", "", "serve /healthz, /readyz and /metrics at `ADDRESS`; :PORT is loopback only")
	cmd.PersistentFlags().StringVar(&options.logFormat, "log-format", "", "log as json or text (default text on a terminal, and otherwise json)")
	plain := func(role events.Writer, short string, run service) *cobra.Command {
		return &cobra.Command{
			Use: string(role), Short: short, Example: "  gainsay serve " + string(role), Args: noArguments,
			RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), role, options, nil, run) },
		}
	}
	cmd.AddCommand(
		launcherCommand(a, &options),
		plain(events.Gate, "Decide what to measure, and what to keep", func(ctx context.Context, s *store.Store, logger *slog.Logger) error {
			return gate.Run(ctx, s.Log(), gate.Config{Slots: fleet.NewCensus(s.Log()).Slots, Logger: logger})
		}),
		plain(events.Scorer, "Grade answers", func(ctx context.Context, s *store.Store, logger *slog.Logger) error {
			return scorer.Run(ctx, s.Log(), scorer.Config{Logger: logger})
		}),
		plain(events.Report, "Write the report of each session that ends", func(ctx context.Context, s *store.Store, logger *slog.Logger) error {
			signer, err := a.signer(s)
			if err != nil {
				return err
			}
			return report.Run(ctx, s.Log(), report.Config{Signer: signer, Logger: logger})
		}),
	)
	return cmd
}

// serve keeps a service running until it is signalled, which is no failure.
func (a *app) serve(ctx context.Context, role events.Writer, options serveOptions, drain *daemon.Drain, run service) error {
	logger, err := daemon.NewLogger(a.stderr, options.logFormat)
	if err != nil {
		return errors.Wrap(err, "--log-format")
	}
	logger = logger.With("service", role)
	config := daemon.Config{Listen: options.listen, Drain: drain, Logger: logger}
	return daemon.Run(ctx, config, func(ctx context.Context, opened func(*eventlog.Log)) error {
		return a.withServiceStore(ctx, role, logger, func(s *store.Store) error {
			opened(s.Log())
			return run(ctx, s, logger)
		})
	})
}

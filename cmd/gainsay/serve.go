package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/badinput"
	"gainsay/internal/fleet"
	"gainsay/internal/monitor"
	"gainsay/services/gate"
	"gainsay/services/report"
	"gainsay/services/scorer"
)

func init() { register(serveCommand) }

// reopenAfter is the pause before a service that has failed starts over.
const reopenAfter = 2 * time.Second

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
		SuggestionsMinimumDistance: 2,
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

func noArguments(cmd *cobra.Command, args []string) error {
	return usageError(cmd, cobra.NoArgs(cmd, args))
}

// drainer is how a service that holds work is told to finish it.
type drainer struct {
	begin chan struct{}
	grace time.Duration
}

// serve keeps a service running until it is signalled, which is no failure.
func (a *app) serve(ctx context.Context, role events.Writer, options serveOptions, drain *drainer, run service) error {
	logger, err := a.serviceLogger(options.logFormat)
	if err != nil {
		return err
	}
	logger = logger.With("service", role)
	var open atomic.Pointer[eventlog.Log]
	if drain != nil {
		var stop func()
		ctx, stop = drain.heed(ctx, logger, func() bool { return open.Load() != nil })
		defer stop()
	}
	if options.listen != "" {
		address, stop, err := monitor.Listen(options.listen, func(ctx context.Context) error { return reach(ctx, open.Load()) })
		if err != nil {
			return err
		}
		defer stop()
		logger.Info("listening", "address", address.String())
	}
	for {
		err := a.withServiceStore(ctx, role, logger, func(s *store.Store) error {
			open.Store(s.Log())
			defer open.Store(nil)
			logger.Info("serving")
			return run(ctx, s, logger)
		})
		switch {
		case err == nil || ctx.Err() != nil:
			logger.Info("stopped")
			return nil
		case badinput.Is(err) || errors.Is(err, eventlog.ErrDamaged):
			return err
		}
		logger.Error("starting over", "cause", err.Error(), "hint", errors.FlattenHints(err))
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(reopenAfter):
		}
	}
}

// reach asks the stream's leader about a chain that nobody writes.
func reach(ctx context.Context, log *eventlog.Log) error {
	if log == nil {
		return errors.New("the log is not open")
	}
	_, err := log.Head(ctx, events.Control("readiness"))
	return err
}

func (a *app) serviceLogger(format string) (*slog.Logger, error) {
	file, _ := a.stderr.(*os.File)
	switch {
	case format == "text", format == "" && file != nil && term.IsTerminal(int(file.Fd())):
		return slog.New(slog.NewTextHandler(a.stderr, nil)), nil
	case format == "json", format == "":
		return slog.New(slog.NewJSONHandler(a.stderr, nil)), nil
	}
	return nil, badinput.Errorf("give json or text", "--log-format: unknown format %q", format)
}

// heed returns a context that SIGTERM ends only once the grace is over, or at a second signal.
func (d *drainer) heed(parent context.Context, logger *slog.Logger, serving func() bool) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		defer cancel()
		if parent.Err() != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case s := <-signals:
			if s != syscall.SIGTERM || !serving() {
				return
			}
		}
		logger.Info("draining: running attempts may finish", "grace", d.grace.String())
		close(d.begin)
		// Some supervisors signal both a process and its group.
		for began, over := time.Now(), time.After(d.grace); ; {
			select {
			case s := <-signals:
				if s == syscall.SIGTERM && time.Since(began) < time.Second {
					continue
				}
			case <-over:
			case <-ctx.Done():
			}
			return
		}
	}()
	return ctx, cancel
}

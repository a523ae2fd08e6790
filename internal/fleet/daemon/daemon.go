// Package daemon keeps a service running until it is signalled: it starts the
// service over after a failure, serves its health, and lets it drain.
package daemon

import (
	"context"
	"io"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/term"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/base/badinput"
)

// restartAfter is the pause before a service that has failed starts over.
const restartAfter = 2 * time.Second

// Config says how a service is run.
type Config struct {
	// Listen is the address of its health and metrics, or empty for none.
	Listen string
	// Drain is nil for a service that can be stopped at once.
	Drain  *Drain
	Logger *slog.Logger
}

// Service works until ctx ends. It calls opened with its log once that is open.
type Service func(ctx context.Context, opened func(*eventlog.Log)) error

// Run runs the service, and restarts it when it fails. It returns nil once ctx has ended,
// and returns sooner only for bad input or a damaged log.
func Run(ctx context.Context, cfg Config, service Service) error {
	var open atomic.Pointer[eventlog.Log]
	if cfg.Drain != nil {
		var stop func()
		ctx, stop = cfg.Drain.watchSignals(ctx, cfg.Logger, func() bool { return open.Load() != nil })
		defer stop()
	}
	if cfg.Listen != "" {
		address, stop, err := Listen(cfg.Listen, func(ctx context.Context) error { return Reach(ctx, open.Load()) })
		if err != nil {
			return err
		}
		defer stop()
		cfg.Logger.Info("listening", "address", address.String())
	}
	for {
		err := service(ctx, func(log *eventlog.Log) {
			open.Store(log)
			cfg.Logger.Info("serving")
		})
		open.Store(nil)
		switch {
		case err == nil || ctx.Err() != nil:
			cfg.Logger.Info("stopped")
			return nil
		case badinput.Is(err) || errors.Is(err, eventlog.ErrDamaged):
			return err
		}
		cfg.Logger.Error("starting over", "cause", err.Error(), "hint", errors.FlattenHints(err))
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(restartAfter):
		}
	}
}

// Reach returns nil if the log answers. To keep the reply small, it asks for a chain that nobody writes.
func Reach(ctx context.Context, log *eventlog.Log) error {
	if log == nil {
		return errors.New("the log is not open")
	}
	_, err := log.Head(ctx, events.Control("readiness"))
	return err
}

// NewLogger logs to w as json or text. An empty format is text on a terminal, and otherwise json.
func NewLogger(w io.Writer, format string) (*slog.Logger, error) {
	if format == "" {
		format = "json"
		if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			format = "text"
		}
	}
	switch format {
	case "text":
		return slog.New(slog.NewTextHandler(w, nil)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, nil)), nil
	}
	return nil, badinput.Errorf("give json or text", "unknown format %q", format)
}

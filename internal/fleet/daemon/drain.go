package daemon

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Signals are those that ask a process to end.
var Signals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}

// Echo is the time within which a repeated signal counts as the first. Some
// supervisors signal both a process and its group.
const Echo = time.Second

// Drain lets a service finish its running work before it exits.
type Drain struct {
	// Begin is closed at SIGTERM.
	Begin chan struct{}
	// Grace is how long the work may then take.
	Grace time.Duration
}

// watchSignals returns a context that ends at a signal. The first SIGTERM to a running service
// starts the drain instead, and the context ends when the grace period is over or a second signal comes.
func (d *Drain) watchSignals(parent context.Context, logger *slog.Logger, serving func() bool) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, Signals...)
	go func() {
		defer cancel()
		if parent.Err() != nil {
			return
		}
		select {
		case <-ctx.Done():
		case s := <-signals:
			if s == syscall.SIGTERM && serving() {
				logger.Info("draining: running attempts may finish", "grace", d.Grace.String())
				close(d.Begin)
				d.wait(ctx, signals)
			}
		}
	}()
	return ctx, cancel
}

// wait returns when the grace is over, the work is done, or a second signal comes.
func (d *Drain) wait(ctx context.Context, signals <-chan os.Signal) {
	began, over := time.Now(), time.After(d.Grace)
	for {
		select {
		case s := <-signals:
			if s != syscall.SIGTERM || time.Since(began) >= Echo {
				return
			}
		case <-over:
			return
		case <-ctx.Done():
			return
		}
	}
}

// Package launcher is the service that runs trials: it starts servers, drives
// load, collects answers and records what happened. It never judges.
//
// By itself a launcher has one slot, which it shares with every launcher that has
// the same state folder, so those never measure at once. As a [Member] of a fleet
// it has many, pins each trial to its own devices, and runs only what its
// operator allows.
//
// No process of a trial outlives its trial.ended, and those that a crash leaves
// behind are gone before the slot is used again. All that a trial needs comes
// from the log, secrets aside, and no secret goes into it.
package launcher

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"gainsay/events"
	"gainsay/events/delivery"
	"gainsay/events/eventlog"
	"gainsay/internal/machine/host"
)

// Config sets up a launcher.
type Config struct {
	// Session limits the launcher to one session. Empty means every session.
	Session string
	// StateDir is a private folder on this machine, which stands for the machine.
	StateDir string
	// Lease is how long an attempt may stay silent before the gate revokes it; 0 is 30 seconds.
	Lease time.Duration
	// Logger may be nil.
	Logger *slog.Logger
	// Member is nil for a launcher that runs its own user's plans, with all that user's rights.
	Member *Member
}

// Member makes a launcher part of a fleet.
type Member struct {
	// Name is the host's; empty is the machine's own.
	Name string
	// Slots share the GPUs equally. Zero is one for each GPU, or one where there is none.
	Slots int
	// Labels add to those that the launcher finds out, or replace them.
	Labels map[string]string
	// Allow lists the programs that a plan may run, each a path or a name on this process's PATH.
	Allow []string
	// AllowImages holds patterns, as for [path.Match], of the images that a plan may run an allowed program in.
	AllowImages []string
	// AllowRunArgs holds patterns of the run flags, written --name or --name=value, that a plan may give besides the harmless ones.
	AllowRunArgs []string
	// AllowEnv lists the loader variables that a plan may set all the same.
	AllowEnv []string
	// Secrets lists the variables that a plan may name as ${secret:NAME}.
	Secrets []string
	// Drain, once closed, makes Run claim nothing more and return when its attempts have ended.
	Drain <-chan struct{}
}

type launcher struct {
	Config
	log *eventlog.Log
	// id is a member's, and stays the same across restarts.
	id      string
	host    events.Host
	slots   []*slot
	policy  *policy
	board   *board
	machine *machineLock
	ports   ports
	meter   host.Meter
	// held are the locks that last as long as the launcher.
	held []*flock.Flock
	// fail ends a launcher that serves one session.
	fail context.CancelCauseFunc
}

// Run serves requests for trials until ctx ends. It then stops the running
// trials, records that they were interrupted, and returns nil.
//
// When this machine lacks what a session needs, such as a secret, its program
// or its server, nothing is recorded and the session can be resumed. Run returns
// that as an error if it serves only that session, and otherwise shows it and
// leaves the session to other launchers.
func Run(ctx context.Context, log *eventlog.Log, config Config) (err error) {
	config.Lease = cmp.Or(config.Lease, 30*time.Second)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.StateDir == "" || config.Lease < 0 {
		return errors.AssertionFailedf("a launcher needs a state folder, and a lease that is not negative")
	}
	if config.StateDir, err = filepath.Abs(config.StateDir); err != nil {
		return errors.Wrap(err, "finding the launcher's folder")
	}
	l := &launcher{Config: config, log: log, board: newBoard(), machine: newMachineLock(config.StateDir, config.Logger)}
	defer l.unlock()
	if err := l.open(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	serving, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	l.fail = fail
	if err := l.serveAll(serving); err != nil {
		return err
	}
	if cause := context.Cause(serving); ctx.Err() == nil && !errors.Is(cause, errDrained) {
		return cause
	}
	return nil
}

var errDrained = errors.New("the launcher has drained")

func (l *launcher) serveAll(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	if l.Member != nil {
		if err := l.log.WatchClaims(ctx, l.board.noteClaim); err != nil {
			return err
		}
		group.Go(func() error { l.announce(ctx); return nil })
		group.Go(func() error { l.heedDrains(ctx); return nil })
	}
	group.Go(func() error {
		return delivery.Run(ctx, l.log, delivery.Service{
			Name: "launcher", Session: l.Session, Logger: l.Logger, Reconcile: l.reconcile,
			WakeOn: []events.Payload{
				(*events.TrialRequested)(nil), (*events.EvidenceAdmitted)(nil), (*events.AttemptRevoked)(nil), (*events.SessionEnded)(nil),
			},
		})
	})
	group.Go(func() error { l.dispatch(ctx); return nil })
	return group.Wait()
}

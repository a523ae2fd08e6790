// Package launcher is the service that runs trials: it starts servers, sends
// load, collects answers and records what happened. It never judges.
//
// A standalone launcher, as in `gainsay run`, makes slots of the GPUs that are idle (box.go). A [Member]
// of a fleet makes slots of all of its GPUs, and runs only what its operator allows. All the launchers on
// a machine take turns at its devices, attempt by attempt, whatever their stores.
//
// A request goes through these steps:
//
//   - follow.go reads it from the log into the queue, and schedule.go gives it slots.
//   - A job checks that it can run here, claims the attempt, and runs its trials.
//   - In each trial a server is started, awaited and stopped. In between, the work
//     sends loads and questions to its endpoint, and a recorder writes the events.
//
// No process of a trial outlives its trial.ended, and those that a crash leaves
// behind are ended before the slot is used again. Everything that a trial needs,
// except secrets, comes from the log, and no secret is written to it.
package launcher

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"gainsay/events"
	"gainsay/events/delivery"
	"gainsay/events/eventlog"
	"gainsay/internal/machine/host"
	"gainsay/internal/machine/turn"
)

// Config sets up a launcher.
type Config struct {
	// Session limits the launcher to one session. Empty means every session.
	Session string
	// StateDir is a private folder for locks and crash records.
	StateDir string
	// LockDir is the folder through which the launchers on this machine take turns. Empty means [turn.Dir].
	LockDir string
	// Lease is how long an attempt may stay silent before the gate revokes it; 0 is 30 seconds.
	Lease time.Duration
	// Logger may be nil.
	Logger *slog.Logger
	// Member is nil for a standalone launcher, which runs its user's own plans with no restrictions.
	Member *Member
	// Share limits a standalone launcher.
	Share Share
	// Offer, unless it is nil, is told how many attempts a standalone launcher can run at once, whenever that changes. It is not called for one that keeps a single slot.
	Offer func(events.CapacityObserved)
	// HoldUp, unless it is nil, is told why an attempt has to wait for its turn, and "" once it no longer does.
	HoldUp func(why string)
}

// Member makes a launcher part of a fleet.
type Member struct {
	// Name is the host's name in the fleet. Empty means the machine's hostname.
	Name string
	// Slots is the number of slots, which share the GPUs equally. Zero means one for each GPU, or one if there is none.
	Slots int
	// Labels add to those that the launcher detects, or replace them.
	Labels map[string]string
	// Allow lists the programs that a plan may run, each a path or a name on this process's PATH.
	Allow []string
	// AllowImages holds patterns, as for [path.Match], of the images that a plan may run an allowed program in.
	AllowImages []string
	// AllowRunArgs holds patterns of the run flags, written --name or --name=value, that a plan may give besides the harmless ones.
	AllowRunArgs []string
	// AllowEnv lists the variables that a plan may set although they can load code, such as LD_LIBRARY_PATH.
	AllowEnv []string
	// Secrets lists the variables that a plan may name as ${secret:NAME}.
	Secrets []string
	// Drain, once closed, makes Run claim nothing more and return when its attempts have ended.
	Drain <-chan struct{}
}

type launcher struct {
	Config
	log *eventlog.Log
	// id identifies a fleet member, and stays the same across restarts.
	id   string
	host events.Host
	// gpus are all of the machine's, including those that this process may not use.
	gpus  []host.Device
	slots []*slot
	// box is nil unless a standalone launcher has a slot for each GPU.
	box *box
	// idleAtStart are the slots that no process was using when the launcher started.
	idleAtStart []*slot
	policy      *policy
	queue       *queue
	ports       ports
	meter       host.Meter
	// waitedFor holds the other runs that have been named as being waited for.
	waitedFor sync.Map
	// held are the file locks that are kept until the launcher exits.
	held []*flock.Flock
	// fail makes Run return the given error.
	fail context.CancelCauseFunc
}

// Run serves requests for trials until ctx ends. It then stops the running
// trials, records that they were interrupted, and returns nil.
//
// When this machine lacks what a session needs, such as a secret, its program
// or its server, nothing is recorded and the session can be resumed. Run returns
// that as an error if it serves only that session. Otherwise it tells the fleet,
// and leaves the session to other launchers.
func Run(ctx context.Context, log *eventlog.Log, config Config) (err error) {
	config.Lease = cmp.Or(config.Lease, 30*time.Second)
	config.LockDir = cmp.Or(config.LockDir, turn.Dir())
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.StateDir == "" || config.Lease < 0 {
		return errors.AssertionFailedf("a launcher needs a state folder, and a lease that is not negative")
	}
	if config.StateDir, err = filepath.Abs(config.StateDir); err != nil {
		return errors.Wrap(err, "finding the launcher's folder")
	}
	l := &launcher{Config: config, log: log, queue: newQueue()}
	defer l.unlock()
	if err := l.setUp(ctx); err != nil || ctx.Err() != nil {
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
		if err := l.log.WatchClaims(ctx, l.queue.noteClaim); err != nil {
			return err
		}
		group.Go(func() error { l.announce(ctx); return nil })
		group.Go(func() error { l.followDrains(ctx); return nil })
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

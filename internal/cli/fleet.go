package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/credentials"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
	"gainsay/internal/base/wording"
	"gainsay/internal/cli/console"
	"gainsay/internal/fleet"
	"gainsay/internal/fleet/daemon"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

// Credentials writes a fleet's certificate, accounts and keys to dir. trustFile, if it is given, holds earlier keys to go on trusting.
func Credentials(out Output, dir string, hosts []string, trustFile string) error {
	var earlier *credentials.Trust
	if trustFile != "" {
		text, err := input.ReadFile(trustFile)
		if err != nil {
			return err
		}
		if earlier, err = credentials.ParseTrust(string(text)); err != nil {
			return badinput.Mark(errors.Wrapf(err, "reading %s", trustFile), "give --trust the trusted.keys of the earlier credentials")
		}
	}
	paths, err := credentials.Generate(dir, hosts, earlier)
	if err != nil {
		return err
	}
	if err = out.print(map[string][]string{"files": paths}, strings.Join(paths, "\n")+"\n"); !out.JSON {
		fmt.Fprintln(out.Stderr, "\nCopy the server folder to each NATS server, and give each host only its own role's file.\nOnce the servers run: gainsay create-log --nats URL --creds operator.creds")
	}
	return err
}

// CreateLog creates the log's streams, unless they exist.
func CreateLog(ctx context.Context, out Output, at Location) error {
	return at.withCreatedStore(ctx, func(s *store.Store) error {
		ids, err := s.Log().Sessions(ctx)
		if err != nil {
			return err
		}
		return out.print(map[string]int{"sessions": len(ids)}, fmt.Sprintf("The log is ready. Sessions: %d\n", len(ids)))
	})
}

// Service is one of the four services. It runs on an open store until ctx ends.
type Service func(ctx context.Context, s *store.Store, logger *slog.Logger) error

// ServeOptions are the flags that every service takes.
type ServeOptions struct {
	Listen, LogFormat string
	// Drain is set for the launcher, which finishes its attempts before it exits.
	Drain *daemon.Drain
}

// Serve keeps a service running until it is signalled, which is not an error. It waits for NATS to start, and outlives its outages.
func Serve(ctx context.Context, out Output, at Location, o ServeOptions, role events.Writer, run Service) error {
	logger, err := daemon.NewLogger(out.Stderr, o.LogFormat)
	if err != nil {
		return errors.Wrap(err, "--log-format")
	}
	logger = logger.With("service", role)
	config := daemon.Config{Listen: o.Listen, Drain: o.Drain, Logger: logger}
	return daemon.Run(ctx, config, func(ctx context.Context, opened func(*eventlog.Log)) error {
		if at.Credentials != "" {
			creds, err := credentials.Load(at.Credentials)
			if err != nil {
				return err
			}
			if err := creds.MayWrite(role); err != nil {
				return err
			}
		}
		return at.open(ctx, store.Options{Create: true, Wait: true, Logger: logger}, func(s *store.Store) error {
			opened(s.Log())
			return run(ctx, s, logger)
		})
	})
}

// Fleet lists the hosts, their slots and their trials.
func Fleet(ctx context.Context, out Output, at Location) error {
	return at.live().withStore(ctx, func(s *store.Store) error { return printFleet(ctx, out, s.Log()) })
}

func printFleet(ctx context.Context, out Output, log *eventlog.Log) error {
	status, err := fleet.Read(ctx, log)
	if err != nil {
		return err
	}
	return printDocument(out, status, func(w io.Writer, status *fleet.Status) error { return console.Fleet(w, status, time.Now()) })
}

// Drain lets a host finish its attempts and claim no more.
func Drain(ctx context.Context, out Output, at Location, host string) error {
	outcome := fmt.Sprintf("%s will finish its attempts and claim no more. To undo:\n  %s", host, at.commandLine("fleet", "undrain", host))
	return changeFleet(ctx, out, at, outcome, func(log *eventlog.Log, status *fleet.Status) error {
		if !slices.ContainsFunc(status.Launchers, func(l fleet.Launcher) bool { return l.Host == host }) && !status.Drained(host) {
			return badinput.Errorf("'gainsay fleet' lists the hosts", "no launcher runs on a host named %q", host)
		}
		return fleet.OrderDrain(ctx, log, fleet.Drain{Host: host, By: sessions.User(), Since: time.Now().UTC()})
	})
}

// Undrain lets a drained host claim attempts again.
func Undrain(ctx context.Context, out Output, at Location, host string) error {
	return changeFleet(ctx, out, at, host+" may claim attempts again.", func(log *eventlog.Log, status *fleet.Status) error {
		if !status.Drained(host) {
			return badinput.Errorf("'gainsay fleet' lists the drained hosts", "no host named %q has been drained", host)
		}
		return fleet.Undrain(ctx, log, host)
	})
}

// changeFleet makes a change, and prints its outcome if it succeeds.
func changeFleet(ctx context.Context, out Output, at Location, outcome string, change func(*eventlog.Log, *fleet.Status) error) error {
	return at.live().withStore(ctx, func(s *store.Store) error {
		status, err := fleet.Read(ctx, s.Log())
		if err == nil {
			err = change(s.Log(), status)
		}
		if err != nil {
			return err
		}
		if fmt.Fprintln(out.Stderr, wording.Printable(outcome)); !out.JSON {
			return nil
		}
		return printFleet(ctx, out, s.Log())
	})
}

// SubmitOptions are the argument and flags of submit.
type SubmitOptions struct {
	PlanOptions
	Wait bool
}

// Submit starts a session for a fleet's services to run. It prints the id, or with Wait follows the session to its end.
func Submit(ctx context.Context, out Output, at Location, o SubmitOptions) error {
	o.Elsewhere = true
	resolved, err := o.load(ctx, out)
	if err != nil {
		return err
	}
	return withNewSession(ctx, out, at, resolved, func(s *store.Store, id string) error {
		if o.Wait {
			return awaitSession(ctx, out, at, s.Log(), id)
		}
		view, err := at.read(ctx, s.Log(), id)
		if err != nil {
			return err
		}
		doc := view.Session()
		if doc.WaitingFor != nil {
			fmt.Fprintf(out.Stderr, "waiting: %s\n", wording.Printable(*doc.WaitingFor))
		}
		return out.print(doc, id+"\n")
	})
}

// awaitSession follows a session that other processes run, and starts over whenever the log has been unreachable.
func awaitSession(ctx context.Context, out Output, at Location, log *eventlog.Log, id string) error {
	progress := console.NewProgress(out.Stderr)
	for {
		view := summary.View{CommandLine: at.commandLine}
		err := follow(ctx, log, id, &view, progress, func() bool { return view.State.Ended.Known() })
		if err != nil && !errors.Is(err, eventlog.ErrDamaged) && daemon.Reach(ctx, log) != nil && ctx.Err() == nil {
			fmt.Fprintf(progress, "waiting: %v\n", err)
			continue
		}
		progress.Close()
		switch {
		case view.State.Ended.Known() && err == nil:
			return printEnded(out, &view)
		case ctx.Err() != nil:
			fmt.Fprintf(out.Stderr, "\nThe session goes on. To see it, or to wind it down:\n  %s\n  %s\n", at.commandFor("show", id), at.commandFor("stop", id))
			return ExitInterrupted
		}
		return errors.WithHint(err, "the session may go on; see it with: "+at.commandFor("show", id))
	}
}

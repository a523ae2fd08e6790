package cli

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events/checkpoint"
	"gainsay/events/credentials"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
	"gainsay/services/launcher"
)

// Location says where the event log is: in a local folder, or on a NATS server.
type Location struct {
	Dir, URL string
	// Credentials is the path of a role's credentials file, for a NATS server.
	Credentials string
	// Warnings receives what the store logs while it is open.
	Warnings io.Writer
	// Share limits what a command that runs the services itself takes of this machine.
	Share launcher.Share
	// needsServer is set by [Location.live].
	needsServer bool
}

// Resolve checks the flags, and takes what they leave out from the environment. Either of --store and --nats
// overrides both GAINSAY_STORE and GAINSAY_NATS.
func (at *Location) Resolve() error {
	if at.Share.Slots < 0 {
		return badinput.Errorf("give 1 or more, or leave it out to use every idle GPU", "--slots is %d", at.Share.Slots)
	}
	if at.Dir != "" && at.URL != "" {
		return badinput.Errorf("give one of them", "--store and --nats name two different logs")
	}
	if at.Dir == "" && at.URL == "" {
		at.Dir, at.URL = defaultDir(), os.Getenv("GAINSAY_NATS")
	}
	if at.URL != "" {
		at.Credentials = cmp.Or(at.Credentials, os.Getenv("GAINSAY_CREDS"))
	} else if at.Credentials != "" {
		return badinput.Errorf("add --nats URL, or set GAINSAY_NATS", "--creds is for a NATS server, and none is named")
	}
	return nil
}

func defaultDir() string { return cmp.Or(os.Getenv("GAINSAY_STORE"), ".gainsay") }

// commandLine returns a gainsay command that uses this log, ready to paste. A NATS URL
// may hold a password, so it is never printed.
func (at Location) commandLine(args ...string) string {
	line := append([]string{"gainsay"}, args...)
	if args[0] == "resume" && at.Share.Slots > 0 {
		line = append(line, "--slots", strconv.Itoa(at.Share.Slots))
	}
	if args[0] == "resume" && at.Share.BusyGPUs {
		line = append(line, "--allow-busy-gpus")
	}
	switch {
	case at.URL != "" && at.URL != os.Getenv("GAINSAY_NATS"):
		line = append(line, "--nats", "URL")
	case at.URL == "" && at.Dir != defaultDir():
		line = append(line, "--store", at.Dir)
	}
	return recipe.Shell(line, nil, nil)
}

// commandFor is commandLine for a command that takes a session.
func (at Location) commandFor(verb, id string) string {
	return at.commandLine(verb, summary.ShortID(id))
}

// read returns a session as it is now, which includes whether anything is running it.
func (at Location) read(ctx context.Context, log *eventlog.Log, id string) (*summary.View, error) {
	view, err := sessions.Read(ctx, log, id)
	if err == nil {
		view.CommandLine = at.commandLine
		sessions.Observe(ctx, log, view)
	}
	return view, err
}

func (at Location) catalog(s *store.Store) sessions.Catalog {
	return sessions.Catalog{StateDir: s.StateDir(), CommandLine: at.commandLine}
}

func (at Location) open(ctx context.Context, o store.Options, fn func(*store.Store) error) error {
	o.Dir, o.URL, o.Credentials, o.Logger = at.Dir, at.URL, at.Credentials, cmp.Or(o.Logger, plainLogger(at.Warnings))
	open := store.OpenToRead
	if o.Create || at.needsServer {
		open = store.Open
	}
	s, err := open(ctx, o)
	if err != nil {
		return err
	}
	if damage := s.Damage(); damage != nil {
		Output{Stderr: at.Warnings}.PrintError("warning", errors.WithHint(errors.New(describeDamage(damage)), errors.FlattenHints(damage)))
	}
	return errors.CombineErrors(fn(s), s.Close())
}

func describeDamage(damage error) string {
	return strings.Join(append([]string{damage.Error() + "."}, errors.GetAllDetails(damage)...), " ")
}

// live is for a command that writes to the log or follows it. Any other makes do with a snapshot of a store that is damaged, full or read-only.
func (at Location) live() Location {
	at.needsServer = true
	return at
}

// withStore runs fn on the open store, which must exist already.
func (at Location) withStore(ctx context.Context, fn func(*store.Store) error) error {
	return at.open(ctx, store.Options{}, fn)
}

// withCreatedStore first creates the store if there is none. Commands that only read must not use it.
func (at Location) withCreatedStore(ctx context.Context, fn func(*store.Store) error) error {
	return at.open(ctx, store.Options{Create: true}, fn)
}

// withSession runs fn on the id of the session that ref names.
func (at Location) withSession(ctx context.Context, ref string, fn func(s *store.Store, id string) error) error {
	return at.withStore(ctx, func(s *store.Store) error {
		id, err := sessions.Find(ctx, s.Log(), ref)
		if err != nil {
			return err
		}
		return fn(s, id)
	})
}

// withView is withSession for a command that needs the session's state.
func (at Location) withView(ctx context.Context, ref string, fn func(*store.Store, *summary.View) error) error {
	return at.withSession(ctx, ref, func(s *store.Store, id string) error {
		view, err := at.read(ctx, s.Log(), id)
		if err != nil {
			return err
		}
		return fn(s, view)
	})
}

// Signer returns the key that signs checkpoints: that of the caller's role, or without credentials the store's own.
func (at Location) Signer(s *store.Store) (checkpoint.Signer, error) {
	if at.Credentials == "" {
		return checkpoint.FolderKey(s.StateDir())
	}
	role, err := credentials.Load(at.Credentials)
	if err != nil {
		return nil, err
	}
	return role.Key, nil
}

// LauncherStateDir gives each machine of a fleet its own folder, since a cluster's nodes often share a home folder.
func (at Location) LauncherStateDir(s *store.Store) string {
	if at.URL == "" {
		return s.StateDir()
	}
	machine, _ := os.Hostname()
	return filepath.Join(s.StateDir(), "machines", url.PathEscape(machine))
}

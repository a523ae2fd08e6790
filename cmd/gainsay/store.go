package main

import (
	"context"
	"log/slog"
	"slices"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/checkpoint"
	"gainsay/events/credentials"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

// withStore runs fn on the open store. Only a command that starts a session may create one.
func (a *app) withStore(ctx context.Context, create bool, fn func(*store.Store) error) error {
	return a.open(ctx, store.Options{Create: create, Logger: plainLogger(a.stderr)}, fn)
}

// withServiceStore is withStore for a service, which waits for NATS to start and outlives its outages.
func (a *app) withServiceStore(ctx context.Context, role events.Writer, logger *slog.Logger, fn func(*store.Store) error) error {
	creds, err := a.credentials()
	if err == nil && creds != nil {
		err = creds.MayWrite(role)
	}
	if err != nil {
		return err
	}
	return a.open(ctx, store.Options{Create: true, Wait: true, Logger: logger}, fn)
}

// credentials returns nil when the command was given none.
func (a *app) credentials() (*credentials.Credentials, error) {
	if a.credsFile == "" {
		return nil, nil
	}
	return credentials.Load(a.credsFile)
}

// playsEveryRole lists the commands that host a session's services in their own process.
var playsEveryRole = []string{"run", "resume", "demo", "eval", "rerun"}

func (a *app) open(ctx context.Context, o store.Options, fn func(*store.Store) error) error {
	if a.credsFile != "" && slices.Contains(playsEveryRole, a.command) {
		return badinput.Errorf("on a fleet, 'gainsay submit PLAN --wait' starts a session, and the services run and resume it\n"+
			"to work on this machine alone, give --store DIR", "%s runs all four services itself, and credentials are one role's", a.command)
	}
	o.Dir, o.URL, o.Credentials = a.storeDir, a.natsURL, a.credsFile
	s, err := store.Open(ctx, o)
	if err != nil {
		return err
	}
	return errors.CombineErrors(fn(s), s.Close())
}

// withSession runs fn on the session that the first argument names, or else on the latest.
func (a *app) withSession(ctx context.Context, args []string, fn func(s *store.Store, id string) error) error {
	return a.withStore(ctx, false, func(s *store.Store) error {
		ref := ""
		if len(args) > 0 {
			ref = args[0]
		}
		id, err := sessions.Find(ctx, s.Log(), ref)
		if err != nil {
			return err
		}
		return fn(s, id)
	})
}

// withView is withSession for a command that needs the session's state.
func (a *app) withView(ctx context.Context, args []string, fn func(*store.Store, *summary.View) error) error {
	return a.withSession(ctx, args, func(s *store.Store, id string) error {
		view, err := sessions.Read(ctx, s.Log(), id)
		if err != nil {
			return err
		}
		return fn(s, view)
	})
}

// signer returns the key of the caller's role, or else the store's own.
func (a *app) signer(s *store.Store) (checkpoint.Signer, error) {
	role, err := a.credentials()
	if err != nil {
		return nil, err
	}
	if role != nil {
		return role.Key, nil
	}
	return checkpoint.FolderKey(s.StateDir())
}

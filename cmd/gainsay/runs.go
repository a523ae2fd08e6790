package main

import (
	"context"
	"os"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/exchange"
	"gainsay/internal/exchange/formats"
	"gainsay/internal/session/evaluation"
	"gainsay/internal/session/sessions"
)

// findRun returns the run that ref names: a session, SESSION:VARIANT, or a path, which is read and not stored.
// A bare name that is both a session and a path means the session.
func (a *app) findRun(ctx context.Context, ref string, reading exchange.Options) (run *evaluation.Run, err error) {
	_, noPath := os.Stat(ref)
	if noPath == nil && (strings.ContainsRune(ref, os.PathSeparator) || ref == "." || ref == "..") {
		return formats.ReadRun(ctx, ref, reading)
	}
	if ref == "" {
		return nil, badinput.Errorf("name a session or a path", "a run's name is empty")
	}
	found := false
	err = a.withStore(ctx, false, func(s *store.Store) error {
		variant := ""
		id, err := sessions.Find(ctx, s.Log(), ref)
		if name, rest, cut := strings.Cut(ref, ":"); err != nil && cut && name != "" {
			id, err = sessions.Find(ctx, s.Log(), name)
			variant = rest
		}
		if found = err == nil; found {
			run, err = loadRun(ctx, s, id, variant)
		}
		return err
	})
	switch {
	case found || !badinput.Is(err):
		return run, err
	case noPath == nil:
		return formats.ReadRun(ctx, ref, reading)
	}
	return nil, errors.Wrapf(err, "%s is no file or folder", ref)
}

func loadRun(ctx context.Context, s *store.Store, id, variant string) (*evaluation.Run, error) {
	view, err := sessions.Read(ctx, s.Log(), id)
	if err != nil {
		return nil, err
	}
	return evaluation.Load(ctx, s.Log(), view, variant)
}

package main

import (
	"context"
	"fmt"
	"io"

	"github.com/cockroachdb/errors"

	"gainsay/events/store"
	"gainsay/internal/audit"
	"gainsay/internal/audit/verify"
	"gainsay/internal/badinput"
	"gainsay/internal/console"
	"gainsay/internal/exchange"
	"gainsay/internal/exchange/bundle"
	"gainsay/internal/sessions"
)

func init() {
	const what = "a whole session with its evidence, as one signed tar file"
	registerExport(exportFormat{name: "bundle", what: what, write: exportBundle})
	registerImport(importFormat{
		name: "bundle", what: what, restore: importBundle,
		claims: func(source *exchange.Source) bool { return bundle.Is(source.Path) },
	})
}

func exportBundle(ctx context.Context, job exportJob) error {
	stored := audit.Stored{Log: job.store.Log(), Session: job.view.State.Session}
	key, err := job.signer(job.store)
	if err != nil {
		return err
	}
	kept, err := stored.Checkpoint(ctx)
	if err != nil {
		return err
	}
	return writeExport(job.path, func(w io.Writer) error { return bundle.Write(ctx, w, stored, key, kept) })
}

func importBundle(ctx context.Context, a *app, source *exchange.Source) (id string, err error) {
	err = a.withBundle(ctx, source.Path, func(b *bundle.Bundle) error {
		return a.withStore(ctx, true, func(s *store.Store) (err error) {
			id, err = b.Import(ctx, s.Log(), sessions.User())
			return err
		})
	})
	return id, err
}

// withBundle runs fn on a bundle that verifies, and refuses any other.
func (a *app) withBundle(ctx context.Context, path string, fn func(*bundle.Bundle) error) error {
	b, err := bundle.Open(path)
	if err != nil {
		return err
	}
	defer b.Close()
	report, err := b.Verify(ctx, verify.Options{})
	if err != nil {
		return errors.Wrapf(err, "verifying %s", path)
	}
	if !report.OK {
		return badinput.Errorf("'gainsay verify' lists every problem.", "%s does not verify: %s", path, console.Word(report.Problems[0]))
	}
	fmt.Fprintf(a.stderr, "The bundle verifies. Its signer is unchecked: %s\n", console.Word(*report.Signer))
	return fn(b)
}

// withSource runs fn on the bundle or the session that the first argument names.
func (a *app) withSource(ctx context.Context, args []string, fn func(audit.Source) error) error {
	if path, ok := bundlePath(args); ok {
		return a.withBundle(ctx, path, func(b *bundle.Bundle) error { return fn(b) })
	}
	return a.withSession(ctx, args, func(s *store.Store, id string) error {
		return fn(audit.Stored{Log: s.Log(), Session: id})
	})
}

package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events/store"
	"gainsay/internal/audit"
	"gainsay/internal/audit/verify"
	"gainsay/internal/base/badinput"
	"gainsay/internal/cli/console"
	"gainsay/internal/exchange/bundle"
	"gainsay/internal/session/sessions"
)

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

// withSources is withSource that takes every session in the store when none is named.
func (a *app) withSources(ctx context.Context, args []string, fn func([]audit.Source) error) error {
	if len(args) > 0 {
		return a.withSource(ctx, args, func(source audit.Source) error { return fn([]audit.Source{source}) })
	}
	return a.withStore(ctx, false, func(s *store.Store) error {
		headers, err := sessions.List(ctx, s.Log())
		if err != nil {
			return err
		}
		var all []audit.Source
		for _, h := range headers {
			all = append(all, audit.Stored{Log: s.Log(), Session: h.ID})
		}
		return fn(all)
	})
}

// bundlePath reports whether the argument is meant as a file and not as a session.
func bundlePath(args []string) (string, bool) {
	if len(args) == 0 {
		return "", false
	}
	path := args[0]
	// A script or a model may well have its session's name, so other files count only by a telling one.
	named := strings.HasPrefix(path, "/") || strings.HasPrefix(path, "./")
	for _, suffix := range []string{".tar", ".tar.gz", ".tgz", ".bundle", ".json", ".jsonl"} {
		named = named || strings.HasSuffix(path, suffix)
	}
	return path, named || bundle.Is(path)
}

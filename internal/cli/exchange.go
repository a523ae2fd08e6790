package cli

import (
	"cmp"
	"context"
	"fmt"

	"gainsay/events"
	"gainsay/events/checkpoint"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/ptr"
	"gainsay/internal/exchange"
	"gainsay/internal/exchange/bundle"
	"gainsay/internal/exchange/formats"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

// ImportOptions are the argument and flags of import.
type ImportOptions struct {
	Path, Format string
	// Name, Model and Runtime replace what the files say, unless they are empty.
	Name, Model, Runtime string
	Reading              exchange.Options
}

// Import stores a bundle, or another tool's results, as a session.
func Import(ctx context.Context, out Output, at Location, o ImportOptions) error {
	storeAndPrint := func(add func(*eventlog.Log) (id string, err error)) error {
		return at.withCreatedStore(ctx, func(s *store.Store) error {
			id, err := add(s.Log())
			if err != nil {
				return err
			}
			return printStored(ctx, out, s, id)
		})
	}
	in, err := formats.Open(o.Path, o.Format, o.Reading)
	if err != nil {
		return err
	}
	if in.Format.Name == formats.Bundle {
		if o.Name+o.Model+o.Runtime != "" {
			return badinput.Errorf("leave out --name, --model and --runtime", "a bundle is imported unchanged")
		}
		return withBundle(ctx, out, o.Path, func(b *bundle.Bundle) error {
			return storeAndPrint(func(log *eventlog.Log) (string, error) { return b.Import(ctx, log, sessions.User()) })
		})
	}
	im, err := in.Read(ctx)
	if err != nil {
		return err
	}
	return storeAndPrint(func(log *eventlog.Log) (id string, err error) {
		runs := append(im.Earlier, im)
		for i, run := range runs {
			run.Name, run.Runtime = cmp.Or(o.Name, run.Name), cmp.Or(ptr.NonZero(o.Runtime), run.Runtime)
			if o.Model != "" {
				run.Model = cmp.Or(run.Model, &events.Model{})
				run.Model.Name = o.Model
			}
			if len(runs) > 1 {
				run.Name = fmt.Sprintf("%s-%d", run.Name, i+1)
			}
			if id, err = run.Store(ctx, log); err != nil {
				return "", err
			}
			if len(runs) > 1 {
				out.note(fmt.Sprintf("run %d of %d is the session %s (%s)", i+1, len(runs), run.Name, id))
			}
		}
		return id, nil
	})
}

// writtenFile is the JSON output of a command whose result is a file.
type writtenFile struct {
	Session string `json:"session"`
	File    string `json:"file"`
}

// ExportOptions are the argument and flags of export.
type ExportOptions struct {
	Session, Format, Path, Table string
	Unsandboxed, Redact          bool
}

// Export writes a session in another format.
func Export(ctx context.Context, out Output, at Location, o ExportOptions) error {
	format, err := formats.ToExport(o.Format)
	if err != nil {
		return err
	}
	if o.Path == "" {
		return badinput.Errorf("add -o FILE, or -o - for standard output", "export needs a file to write")
	}
	if err := cmp.Or(checkDestination("-o", o.Path, format.Kind(), at.Credentials), out.checkStdout("-o", o.Path)); err != nil {
		return err
	}
	want := anySession
	if format.Name == "evalplus" || format.Name == "colibri" {
		want = withAnswers
	}
	return at.withChosen(ctx, out, o.Session, want, func(s *store.Store, view *summary.View) error {
		job := formats.Export{Log: s.Log(), View: view, Path: o.Path, Stdout: out.Stdout, Table: o.Table, Unsandboxed: o.Unsandboxed, Redact: o.Redact}
		job.Note, job.Signer = func(text string) { out.note(text) }, func() (checkpoint.Signer, error) { return bundleSigner(out, at, s) }
		if err := format.Write(ctx, job); err != nil {
			return err
		}
		return out.print(writtenFile{view.State.Session, o.Path}, "")
	})
}

// bundleSigner lets a store that cannot be written, and lacks a key, be exported all the same.
func bundleSigner(out Output, at Location, s *store.Store) (checkpoint.Signer, error) {
	if !s.Log().IsSnapshot() {
		return at.Signer(s)
	}
	if key, err := checkpoint.ReadKey(s.StateDir()); err == nil {
		return key, nil
	}
	out.note("the store has no signing key that can be read, so a key is made for this bundle alone")
	return checkpoint.OneOffKey()
}

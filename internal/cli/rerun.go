package cli

import (
	"context"
	"io"
	"path/filepath"

	"github.com/cockroachdb/errors"

	"gainsay/events/store"
	"gainsay/internal/audit"
	"gainsay/internal/audit/rerun"
	"gainsay/internal/base/badinput"
	"gainsay/internal/cli/console"
	"gainsay/internal/plan"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

// RerunOptions are the argument and flags of rerun.
type RerunOptions struct {
	rerun.Options
	// Source names a session or a bundle.
	Source   string
	Dry, Yes bool
}

// Rerun measures a session's baseline against its best again, and prints the result beside the original.
func Rerun(ctx context.Context, out Output, at Location, o RerunOptions) error {
	// A dry run of a bundle never opens the log, so credentials do not matter to it.
	if err := at.refuseCredentials("rerun"); err != nil && (!o.Dry || !isBundlePath(o.Source)) {
		return err
	}
	var original summary.View
	var resolved *plan.Resolved
	fromBundle := true
	err := withSource(ctx, out, at, o.Source, func(source audit.Source) (err error) {
		if stored, ok := source.(audit.Stored); ok {
			fromBundle = sessions.RefuseImported(ctx, stored.Log, stored.Session) != nil
		}
		if err := source.Events(ctx, original.Apply); err != nil {
			return err
		}
		if o.Dir, err = rerunFolder(o.Dir, original.State.Plan().Dir); err == nil {
			resolved, err = rerun.Plan(ctx, source, &original, o.Options)
		}
		return err
	})
	if err == nil {
		err = console.RerunCommands(out.Stderr, &resolved.Plan)
	}
	switch {
	case err != nil:
		return err
	case o.Dry:
		return out.print(resolved.Plan, "")
	case fromBundle && !o.Yes && stdinIsTerminal() && !confirm(ctx, out, "They come from a bundle. Run them? [y/N] "):
		return errors.New("nothing was run")
	}
	return withNewSession(ctx, out, at, resolved, func(s *store.Store, id string) error {
		// The comparison is printed instead of the new session.
		status := runSession(ctx, Output{Stdout: io.Discard, Stderr: out.Stderr, JSON: out.JSON}, at, s, id)
		if status != nil && !errors.IsAny(status, ExitFailed, ExitInconclusive) {
			return status
		}
		again, err := sessions.Read(ctx, s.Log(), id)
		if err != nil {
			return err
		}
		return errors.CombineErrors(printDocument(out, rerun.Compare(&original, again), func(w io.Writer, r *rerun.Result) error {
			return console.Rerun(w, r, resolved.Plan.Grading)
		}), status)
	})
}

func rerunFolder(given, recorded string) (string, error) {
	switch {
	case given != "" && !isFolder(given):
		return "", badinput.Errorf("name the folder that the commands' relative paths start in", "--dir %s is not a folder", given)
	case given == "" && isFolder(recorded):
		return recorded, nil
	}
	return filepath.Abs(given)
}

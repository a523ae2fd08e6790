package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/audit"
	"gainsay/internal/audit/replay"
	"gainsay/internal/audit/rerun"
	"gainsay/internal/audit/verify"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
	"gainsay/internal/cli/console"
	"gainsay/internal/exchange/bundle"
	"gainsay/internal/plan"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
	"gainsay/projections/lineage"
	"gainsay/projections/sharedstate"
)

// ReplayOptions are the argument and flags of replay.
type ReplayOptions struct {
	// Source names a session or a bundle, and At the last event to read.
	Source, At string
	// Settings are rules to change, each as KEY=VALUE.
	Settings []string
}

// Replay prints a session as it was at an event, or as it reads under other rules.
func Replay(ctx context.Context, out Output, at Location, o ReplayOptions) error {
	return withSource(ctx, out, at, o.Source, func(source audit.Source) error {
		moment, err := replay.At(ctx, source, o.At)
		if err != nil {
			return err
		}
		result, err := moment.Judge(o.Settings)
		if err != nil {
			return err
		}
		return printDocument(out, result, console.Replay)
	})
}

// TraceOptions are the arguments and flag of trace.
type TraceOptions struct {
	// Source names a session or a bundle. If it is empty, every session in the store is searched.
	Verdict, Source string
	Full            bool
}

// Trace prints the trials, request records and answers behind a verdict.
func Trace(ctx context.Context, out Output, at Location, o TraceOptions) error {
	search := func(sources ...audit.Source) error {
		trace, err := audit.Trace(ctx, sources, o.Verdict)
		if err != nil {
			return err
		}
		return printDocument(out, trace, func(w io.Writer, t *lineage.Trace) error { return console.Trace(w, t, o.Full) })
	}
	if o.Source != "" {
		return withSource(ctx, out, at, o.Source, func(source audit.Source) error { return search(source) })
	}
	return at.withStore(ctx, func(s *store.Store) error {
		headers, err := sessions.List(ctx, s.Log())
		if err != nil {
			return err
		}
		var all []audit.Source
		for _, h := range headers {
			all = append(all, audit.Stored{Log: s.Log(), Session: h.ID})
		}
		return search(all...)
	})
}

// VerifyOptions are the argument and flags of verify.
type VerifyOptions struct {
	verify.Options
	// Source names a session or a bundle.
	Source string
	// Each of TrustedKeys is a public key, or a file of them.
	TrustedKeys []string
}

// Verify checks a session's record, and prints what it found.
func Verify(ctx context.Context, out Output, at Location, o VerifyOptions) (err error) {
	if o.Keys, err = readKeys(o.TrustedKeys); err != nil {
		return err
	}
	result, err := verifySource(ctx, at, o.Source, o.Options)
	if err != nil {
		return err
	}
	return failUnless(result.OK, printDocument(out, result, console.Verification))
}

// verifySource reports a damaged bundle or store as a failed verification, and not as an error.
func verifySource(ctx context.Context, at Location, ref string, options verify.Options) (result *verify.Report, err error) {
	if isBundlePath(ref) {
		b, err := bundle.Open(ref)
		if badinput.Is(err) && bundle.Is(ref) {
			return verify.Refused(err), nil
		}
		if err != nil {
			return nil, err
		}
		defer b.Close()
		return b.Verify(ctx, options)
	}
	err = at.withSession(ctx, ref, func(s *store.Store, id string) (err error) {
		stored := audit.Stored{Log: s.Log(), Session: id}
		if options.Checkpoint, err = stored.Checkpoint(ctx); err == nil {
			result, err = verify.Run(ctx, stored, options)
		}
		return err
	})
	if errors.Is(err, eventlog.ErrDamaged) {
		return verify.Refused(err), nil
	}
	return result, err
}

func readKeys(values []string) (*verify.Keys, error) {
	if len(values) == 0 {
		return nil, nil
	}
	lines := slices.Clone(values)
	for i, value := range values {
		if !exists(value) && strings.Count(value, "+") >= 2 { // A key has the form NAME+HASH+KEY.
			continue
		}
		text, err := input.ReadFile(value)
		if err != nil {
			return nil, errors.Wrap(err, "--key")
		}
		lines[i] = string(text)
	}
	keys, err := verify.ParseKeys(strings.Join(lines, "\n"))
	return keys, errors.Wrap(err, "--key")
}

// PrintKey prints the public key that signs the store's checkpoints.
func PrintKey(ctx context.Context, out Output, at Location) error {
	return at.withStore(ctx, func(s *store.Store) error {
		key, err := at.Signer(s)
		if err != nil {
			return err
		}
		return out.print(map[string]string{"key": key.Public()}, key.Public()+"\n")
	})
}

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
	if o.Source == "" {
		err := at.withChosen(ctx, out, "", withClaim, func(_ *store.Store, view *summary.View) error {
			o.Source = view.State.Session
			return nil
		})
		if err != nil {
			return err
		}
	}
	var original summary.View
	var resolved *plan.Resolved
	origin := "a bundle"
	err := withSource(ctx, out, at, o.Source, func(source audit.Source) (err error) {
		if err := source.Events(ctx, original.Apply); err != nil {
			return err
		}
		if stored, ok := source.(audit.Stored); ok && sessions.RefuseImported(ctx, stored.Log, stored.Session) == nil {
			origin = foreignOrigin(at, &original.State)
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
	case origin == "" || o.Yes:
	case !stdinIsTerminal():
		return badinput.Errorf("Read them, and add --yes to run them with your rights.", "nothing was run: the commands come from %s, and there is no terminal to ask at", origin)
	case !confirm(ctx, out, "They come from "+origin+". Run them? [y/N] "):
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

// foreignOrigin says where a stored session's commands come from, and is empty if this user ran them on this machine.
// An owner's name is only a claim, so it counts for nothing in a log that others can write to.
func foreignOrigin(at Location, s *sharedstate.State) string {
	machine, _ := os.Hostname()
	switch {
	case at.URL != "":
		return "a shared log"
	case s.Started.Known() && s.Started.Data.Owner != sessions.User():
		return "another user's session"
	case slices.ContainsFunc(s.Attempts, func(a *sharedstate.Attempt) bool { return a.Claim.Known() && a.Claim.Data.Host.Name != machine }):
		return "a session that ran on another machine"
	}
	return ""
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

// withSource runs fn on the bundle or the session that ref names.
func withSource(ctx context.Context, out Output, at Location, ref string, fn func(audit.Source) error) error {
	if isBundlePath(ref) {
		return withBundle(ctx, out, ref, func(b *bundle.Bundle) error { return fn(b) })
	}
	return at.withSession(ctx, ref, func(s *store.Store, id string) error { return fn(audit.Stored{Log: s.Log(), Session: id}) })
}

// withBundle runs fn on a bundle that verifies, and refuses any other.
func withBundle(ctx context.Context, out Output, path string, fn func(*bundle.Bundle) error) error {
	b, err := bundle.Open(path)
	if err != nil {
		return err
	}
	defer b.Close()
	result, err := b.Verify(ctx, verify.Options{})
	if err != nil {
		return errors.Wrapf(err, "verifying %s", path)
	}
	if !result.OK {
		return badinput.Errorf("'gainsay verify' lists every problem.", "%s does not verify: %s", path, console.OneLine(result.Problems[0]))
	}
	fmt.Fprintf(out.Stderr, "The bundle verifies. Its signer is unchecked: %s\n", console.OneLine(*result.Signer))
	return fn(b)
}

var fileLike = regexp.MustCompile(`^\.?/|\.(tar|tar\.gz|tgz|bundle|json|jsonl)$`)

// isBundlePath reports whether ref is meant as a file and not as a session. A script or a model often has the same
// name as its session, so it is not enough that a file exists: it must be a bundle, or have a name like a path or an archive.
func isBundlePath(ref string) bool { return fileLike.MatchString(ref) || bundle.Is(ref) }

package main

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"gainsay/events/store"
	"gainsay/internal/audit"
	"gainsay/internal/audit/rerun"
	"gainsay/internal/base/badinput"
	"gainsay/internal/cli/console"
	"gainsay/internal/plan"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

func init() { register(rerunCommand) }

func rerunCommand(a *app) *cobra.Command {
	var options rerun.Options
	var yes, dry bool
	cmd := &cobra.Command{
		Use:     "rerun [SESSION|BUNDLE]",
		GroupID: groupAudit,
		Short:   "Measure a session's baseline against its best again, as a new session",
		Long: `Rerun takes a fixed number of fresh pairs, checks the answers, and sets the result
beside the original. It runs the recorded command lines with your rights, so it
prints them first. At a terminal it asks before it runs those of a bundle.

Exit status: 0 measured, confirmed or not; 1 failed; 2 bad input; 130 interrupted.`,
		Example: "  gainsay rerun my-session\n  gainsay rerun claim.tar --dry\n  gainsay rerun claim.tar --dir ~/models --pairs 8",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			var original summary.View
			var resolved *plan.Resolved
			foreign := true
			err := a.withSource(ctx, args, func(source audit.Source) (err error) {
				if stored, ok := source.(audit.Stored); ok {
					foreign = sessions.RefuseImported(ctx, stored.Log, stored.Session) != nil
				}
				if err := source.Events(ctx, original.Apply); err != nil {
					return err
				}
				if options.Dir, err = rerunFolder(options.Dir, original.State.Plan().Dir); err == nil {
					resolved, err = rerun.Plan(ctx, source, &original, options)
				}
				return err
			})
			if err == nil {
				err = console.RerunCommands(a.stderr, &resolved.Plan)
			}
			switch {
			case err != nil:
				return err
			case dry && a.json:
				return a.printJSON(resolved.Plan)
			case dry:
				return nil
			case foreign && !yes && term.IsTerminal(int(os.Stdin.Fd())) && !a.agrees(ctx, "They come from a bundle. Run them? [y/N] "):
				return errors.New("nothing was run")
			}
			return a.withStore(ctx, true, func(s *store.Store) error { return a.runAgain(ctx, s, resolved, &original) })
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&options.Pairs, "pairs", 0, "measure `N` pairs (default: as many as the claim had, and at least 4)")
	flags.StringVar(&options.Dir, "dir", "", "run the commands in `DIR` (default: the recorded folder, or this one if that is gone)")
	flags.BoolVar(&dry, "dry", false, "print the commands, and run nothing")
	flags.BoolVarP(&yes, "yes", "y", false, "do not ask before running a bundle's commands")
	sandboxFlag(cmd, &options.Unsandboxed)
	return cmd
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

// runAgain runs the session, and prints the comparison in place of the session alone.
func (a *app) runAgain(ctx context.Context, s *store.Store, resolved *plan.Resolved, original *summary.View) error {
	id, err := a.startSession(ctx, s.Log(), resolved)
	if err != nil {
		return err
	}
	quiet := *a
	quiet.stdout = io.Discard
	status := quiet.runSession(ctx, s, id)
	if status != nil && !errors.Is(status, exitFailed) && !errors.Is(status, exitInconclusive) {
		return status
	}
	again, err := sessions.Read(ctx, s.Log(), id)
	if err != nil {
		return err
	}
	result := rerun.Compare(original, again)
	if a.json {
		err = a.printJSON(result)
	} else {
		err = console.Rerun(a.stdout, result, resolved.Plan.Grading)
	}
	return errors.CombineErrors(err, status)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/audit"
	"gainsay/internal/audit/verify"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
	"gainsay/internal/cli/console"
	"gainsay/internal/exchange/bundle"
)

func init() { register(verifyCommand) }

func verifyCommand(a *app) *cobra.Command {
	var options verify.Options
	var keys []string
	var printKey bool
	cmd := &cobra.Command{
		Use:     "verify [SESSION|BUNDLE]",
		GroupID: groupAudit,
		Short:   "Check a session's record, and work every figure and verdict out again",
		Long: `Verify checks every chain, blob and checkpoint. It computes metrics from request
records, grades from answers and each decision from those, and names the first
event that disagrees. A bundle needs no store and no network.

Exit status: 0 verified; 1 not verified; 2 bad input.`,
		Example: "  gainsay verify\n  gainsay verify --print-key > team.key\n  gainsay verify claim.tar --key team.key",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if printKey {
				return a.withStore(cmd.Context(), false, a.printKey)
			}
			if options.Keys, err = readKeys(keys); err != nil {
				return err
			}
			report, err := a.verify(cmd.Context(), args, options)
			if err != nil {
				return err
			}
			return failUnless(report.OK, printDocument(a, report, console.Verification))
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&keys, "key", nil, "accept only the signer with this public `KEY`, or those in this file; can be repeated")
	flags.BoolVar(&printKey, "print-key", false, "print the public key that signs this store's checkpoints, and stop")
	flags.BoolVar(&options.RunCode, "run-code", false, "run model-written code again to check its grades")
	sandboxFlag(cmd, &options.Unsandboxed)
	return cmd
}

func (a *app) verify(ctx context.Context, args []string, options verify.Options) (report *verify.Report, err error) {
	if path, ok := bundlePath(args); ok {
		b, err := bundle.Open(path)
		if badinput.Is(err) && bundle.Is(path) {
			return verify.Refused(err), nil
		}
		if err != nil {
			return nil, err
		}
		defer b.Close()
		return b.Verify(ctx, options)
	}
	err = a.withSession(ctx, args, func(s *store.Store, id string) (err error) {
		stored := audit.Stored{Log: s.Log(), Session: id}
		if options.Checkpoint, err = stored.Checkpoint(ctx); err == nil {
			report, err = verify.Run(ctx, stored, options)
		}
		return err
	})
	if errors.Is(err, eventlog.ErrDamaged) {
		return verify.Refused(err), nil
	}
	return report, err
}

// readKeys takes each value as a file of keys, or else as a key.
func readKeys(values []string) (*verify.Keys, error) {
	if len(values) == 0 {
		return nil, nil
	}
	lines := make([]string, len(values))
	for i, value := range values {
		if _, err := os.Stat(value); err != nil && strings.Count(value, "+") >= 2 {
			lines[i] = value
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

func (a *app) printKey(s *store.Store) error {
	key, err := a.signer(s)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(struct {
			Key string `json:"key"`
		}{key.Public()})
	}
	_, err = fmt.Fprintln(a.stdout, key.Public())
	return err
}

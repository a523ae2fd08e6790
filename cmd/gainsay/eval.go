package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/secret"
	"gainsay/internal/cli/console"
	"gainsay/internal/cli/selftest"
	"gainsay/internal/plan"
	"gainsay/internal/session/evaluation"
	"gainsay/internal/session/sessions"
)

func init() { register(evalCommand) }

type evalFlags struct {
	plan.Options
	serverFlags
	name, label, runtime string
	baselineScore        scoreFlag
	dry, selftest        bool
}

// accuracyFlags leaves out the keys that only a verdict uses.
var accuracyFlags = flagsOfSection[plan.Accuracy]("max_drop_pct", "when")

func evalCommand(a *app) *cobra.Command {
	f := evalFlags{Options: plan.Options{Environ: os.Environ(), EvalOnly: true, Progress: a.stderr}}
	cmd := &cobra.Command{
		Use:     "eval {PLAN | --url URL --task T [--data FILE]}",
		GroupID: groupMeasuring,
		Short:   "Score a server's answers, as a session of its own",
		Long: `Eval asks a task's questions of a running server, or of the one that a plan launches.
Empty, truncated and errored replies are counted apart from wrong ones. Each answer is
synced as it comes: after a kill, 'gainsay show' has the partial table, and
'gainsay resume' asks only the rest.

Exit status: 0 scored; 1 failed or incomplete; 2 bad input; 130 interrupted.`,
		Example: "  gainsay eval --url http://127.0.0.1:8080 --task humaneval+ --max-tokens 4096 --runtime llama.cpp\n" +
			"  gainsay eval --url http://127.0.0.1:8080 --task qa --data questions.csv --dry\n" +
			"  gainsay eval plan.yaml\n  gainsay eval --selftest",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if f.selftest {
				return a.selftest(ctx, cmd.Flag("task").Value.String(), f.Unsandboxed)
			}
			// A dry run grades nothing, so it needs no sandbox.
			f.Unsandboxed = f.Unsandboxed || f.dry
			resolved, err := f.resolve(cmd, args)
			if err != nil {
				return err
			}
			resolved.Plan.Name = cmp.Or(f.name, resolved.Plan.Name)
			if f.dry {
				return a.dryRun(resolved)
			}
			if err := evaluation.Preflight(ctx, &resolved.Plan); err != nil {
				return err
			}
			return a.evaluate(ctx, resolved, f.description())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.add(flags)
	accuracyFlags.add(flags, "(default: the plan's seed)", "(default 1)", "default: the workload's", "default: as in a plan")
	flags.StringVar(&f.name, "name", "", "the session's `NAME` (default: the task, or the plan's name)")
	flags.StringVar(&f.label, "label", "", "the `NAME` of its row in a matrix (default: the model)")
	flags.StringVar(&f.runtime, "runtime", "", "the `NAME` of its column in a matrix (default: the engine, or the URL's host)")
	f.baselineScore.add(cmd)
	sandboxFlag(cmd, &f.Unsandboxed)
	flags.BoolVar(&f.dry, "dry", false, "show the requests; send, launch and store nothing")
	flags.BoolVar(&f.selftest, "selftest", false, "check the scoring on known answers")
	return cmd
}

func (f *evalFlags) resolve(cmd *cobra.Command, args []string) (*plan.Resolved, error) {
	flags := cmd.Flags()
	if len(args) == 1 {
		onlyForURL := []string{"url", "model", "api-key-env"}
		for _, key := range accuracyFlags {
			onlyForURL = append(onlyForURL, flagName(key))
		}
		if at := slices.IndexFunc(onlyForURL, flags.Changed); at >= 0 {
			return nil, badinput.Errorf("set it in the plan, or give --url in place of the plan", "--%s cannot be combined with a plan", onlyForURL[at])
		}
		return plan.Load(cmd.Context(), args[0], f.Options)
	}

	section, err := accuracyFlags.read(flags)
	if err != nil {
		return nil, err
	}
	if f.url == "" && !f.dry {
		return nil, usageError(cmd, errors.New("eval needs a plan or --url"))
	}
	key, err := f.key(flags)
	if err != nil {
		return nil, err
	}
	resolved, err := plan.ResolveAccuracy(cmd.Context(), section, f.url, ".", f.Options)
	if err != nil {
		return nil, err
	}
	p := &resolved.Plan
	p.Name, p.Server.Model = p.Accuracy.Task, given(f.model)
	if key != "" {
		p.Server.APIKey = new(secret.Ref(f.keyVariable))
	}
	return resolved, nil
}

// given returns nil for a flag that was left empty.
func given(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}

func (f *evalFlags) description() events.EvaluationDescribed {
	return events.EvaluationDescribed{Model: given(f.label), Runtime: given(f.runtime), BaselineScore: f.baselineScore.value}
}

func (a *app) evaluate(ctx context.Context, resolved *plan.Resolved, described events.EvaluationDescribed) error {
	return a.withStore(ctx, true, func(s *store.Store) error {
		id, err := a.startSession(ctx, s.Log(), resolved)
		if err != nil {
			return err
		}
		if described != (events.EvaluationDescribed{}) {
			if err := sessions.Request(ctx, s.Log(), id, &described); err != nil {
				return err
			}
		}
		return a.runSession(ctx, s, id)
	})
}

func (a *app) dryRun(resolved *plan.Resolved) error {
	var data []byte
	for _, blob := range resolved.Blobs {
		if cited := resolved.Plan.Accuracy.Data; cited != nil && cited.SHA256 == fmt.Sprintf("%x", sha256.Sum256(blob)) {
			data = blob
		}
	}
	dry, err := evaluation.Dry(&resolved.Plan, data)
	if err != nil {
		return err
	}
	return printDocument(a, dry, console.DryRun)
}

func (a *app) selftest(ctx context.Context, task string, unsandboxed bool) error {
	result, err := selftest.Run(ctx, task, unsandboxed)
	if err != nil {
		return err
	}
	return failUnless(result.OK, printDocument(a, result, console.Selftest))
}

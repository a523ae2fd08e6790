package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/events/store"
	"gainsay/internal/badinput"
	"gainsay/internal/console"
	"gainsay/internal/plan"
	"gainsay/internal/secret"
	"gainsay/internal/sessions"
)

func init() { register(evalCommand) }

type evalFlags struct {
	plan.Options
	url, model, keyVariable string
	name, label, runtime    string
	baselineScore           scoreFlag
	dry, selftest           bool
}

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
			if err := checkColibriModel(&resolved.Plan); err != nil {
				return err
			}
			if err := checkServer(ctx, resolved.Plan.Server); err != nil {
				return err
			}
			return a.evaluate(ctx, resolved, f.description())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.url, "url", "", "the server's root `URL`, with or without /v1")
	flags.StringVar(&f.model, "model", "", "the model's `NAME` (default: the first that the server lists)")
	flags.StringVar(&f.keyVariable, "api-key-env", "OPENAI_API_KEY", "the `VARIABLE` that holds the API key")
	for _, key := range accuracyKeys() {
		usage := strings.NewReplacer("(default: the plan's seed)", "(default 1)", "default: the workload's", "default: as in a plan").Replace(key.Usage)
		flags.String(flagName(key), "", strings.ToLower(usage[:1])+strings.TrimSuffix(usage[1:], "."))
	}
	flags.StringVar(&f.name, "name", "", "the session's `NAME` (default: the task, or the plan's name)")
	flags.StringVar(&f.label, "label", "", "the `NAME` of its row in a matrix (default: the model)")
	flags.StringVar(&f.runtime, "runtime", "", "the `NAME` of its column in a matrix (default: the engine, or the URL's host)")
	f.baselineScore.add(cmd)
	sandboxFlag(cmd, &f.Unsandboxed)
	flags.BoolVar(&f.dry, "dry", false, "show the requests; send, launch and store nothing")
	flags.BoolVar(&f.selftest, "selftest", false, "check the scoring on known answers")
	return cmd
}

// accuracyKeys leaves out the keys that only a verdict uses.
func accuracyKeys() (keys []plan.Key) {
	for _, key := range plan.Keys[plan.Accuracy]() {
		if key.Name != "max_drop_pct" && key.Name != "when" {
			keys = append(keys, key)
		}
	}
	return keys
}

func flagName(key plan.Key) string { return strings.ReplaceAll(key.Name, "_", "-") }

func (f *evalFlags) resolve(cmd *cobra.Command, args []string) (*plan.Resolved, error) {
	flags := cmd.Flags()
	var section plan.Accuracy
	forURL := []string{"url", "model", "api-key-env"}
	for _, key := range accuracyKeys() {
		flag := flags.Lookup(flagName(key))
		if forURL = append(forURL, flag.Name); flag.Changed {
			if err := plan.Set(&section, key.Name, flag.Value.String()); err != nil {
				return nil, err
			}
		}
	}
	if len(args) == 1 {
		for _, name := range forURL {
			if flags.Changed(name) {
				return nil, badinput.Errorf("set it in the plan, or give --url in place of the plan", "--%s cannot be combined with a plan", name)
			}
		}
		return plan.Load(cmd.Context(), args[0], f.Options)
	}

	hasKey := strings.TrimSpace(os.Getenv(f.keyVariable)) != ""
	switch {
	case f.url == "" && !f.dry:
		return nil, usageError(cmd, errors.New("eval needs a plan or --url"))
	case !hasKey && flags.Changed("api-key-env"):
		return nil, badinput.Errorf("give the name of a variable, not the key", "--api-key-env names a variable that is not set")
	}
	resolved, err := plan.ResolveAccuracy(cmd.Context(), section, f.url, ".", f.Options)
	if err != nil {
		return nil, err
	}
	p := &resolved.Plan
	p.Name, p.Server.Model = p.Accuracy.Task, given(f.model)
	if hasKey {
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
	if described == (events.EvaluationDescribed{}) {
		return a.runPlan(ctx, resolved)
	}
	return a.withStore(ctx, true, func(s *store.Store) error {
		id, err := sessions.Start(ctx, s.Log(), resolved.Plan, resolved.Blobs)
		if err == nil {
			err = sessions.Request(ctx, s.Log(), id, &described)
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(a.stderr, "session %s\n", console.Word(id))
		return a.runSession(ctx, s, id)
	})
}

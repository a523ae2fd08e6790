package main

import (
	"slices"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gainsay/internal/base/badinput"
	"gainsay/internal/cli"
	"gainsay/internal/plan"
)

// accuracyFlags leaves out the keys that only a verdict uses.
var accuracyFlags = flagsOfSection[plan.Accuracy]("max_drop_pct", "when")

func evalCommand(g *globals) *cobra.Command {
	var o cli.EvalOptions
	var server serverFlags
	var selftest bool
	cmd := &cobra.Command{
		Use:   "eval {PLAN | --url URL --task T [--data FILE]}",
		Short: "Score a server's answers, as a session of its own",
		Long: `Eval asks a task's questions of a running server, or of the one that a plan launches.
Empty, truncated and errored replies are counted apart from wrong ones. Each answer is
synced as it comes: after a kill, 'gainsay show' has the partial table, and
'gainsay resume' asks only the rest.

Exit status: 0 scored; 1 failed or incomplete; 2 bad input; 130 interrupted.`,
		Example: "  gainsay eval --url http://127.0.0.1:8080 --task humaneval+ --max-tokens 4096 --runtime llama.cpp\n" +
			"  gainsay eval --url http://127.0.0.1:8080 --task qa --data questions.csv --dry\n" +
			"  gainsay eval plan.yaml\n  gainsay eval --selftest",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			switch {
			case selftest:
				return cli.Selftest(cmd.Context(), g.out, cmd.Flag("task").Value.String(), o.Plan.Unsandboxed)
			case len(args) == 1:
				o.Plan.Path, err = args[0], refuseServerFlags(cmd.Flags())
			default:
				err = readServerFlags(cmd, server, &o)
			}
			if err != nil {
				return err
			}
			return cli.Eval(cmd.Context(), g.out, g.log, o)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	server.add(flags)
	accuracyFlags.add(flags, "(default: the plan's seed)", "(default 1)", "default: the workload's", "default: as in a plan")
	flags.StringVar(&o.Name, "name", "", "the session's `NAME` (default: the task, or the plan's name)")
	flags.StringVar(&o.Label, "label", "", "the `NAME` of its row in a matrix (default: the model)")
	flags.StringVar(&o.Runtime, "runtime", "", "the `NAME` of its column in a matrix (default: the engine, or the URL's host)")
	scoreFlag(cmd, &o.BaselineScore, scoreUsage)
	sandboxFlag(cmd, &o.Plan.Unsandboxed)
	flags.BoolVar(&o.Dry, "dry", false, "show the requests; send, launch and store nothing")
	flags.BoolVar(&selftest, "selftest", false, "check the scoring on known answers")
	return cmd
}

// refuseServerFlags refuses the flags for a running server and its task, since a plan says those things itself.
func refuseServerFlags(flags *pflag.FlagSet) error {
	names := []string{"url", "model", "api-key-env"}
	for _, key := range accuracyFlags {
		names = append(names, flagName(key))
	}
	if i := slices.IndexFunc(names, flags.Changed); i >= 0 {
		return badinput.Errorf("set it in the plan, or give --url in place of the plan", "--%s cannot be combined with a plan", names[i])
	}
	return nil
}

func readServerFlags(cmd *cobra.Command, server serverFlags, o *cli.EvalOptions) error {
	accuracy, err := accuracyFlags.read(cmd.Flags())
	if err != nil {
		return err
	}
	if server.url == "" && !o.Dry {
		return usageError(cmd, errors.New("eval needs a plan or --url"))
	}
	o.Accuracy, o.URL, o.Model = &accuracy, server.url, server.model
	key, err := server.key(cmd.Flags())
	if key != "" {
		o.APIKeyVariable = server.keyVariable
	}
	return err
}

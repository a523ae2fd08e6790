package main

import (
	"io/fs"
	"os"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/internal/base/badinput"
	"gainsay/internal/cli"
)

func checkCommand(g *globals) *cobra.Command {
	var o cli.PlanOptions
	var launchTime time.Duration
	cmd := &cobra.Command{
		Use:   "check [PLAN]",
		Short: "Validate a plan, show each variant's argv and estimate the cost, launching nothing",
		Long: `Check refuses the mistakes that 'gainsay run' would refuse, and also any flag that the
installed engine lacks, which it learns from the engine's --help. It says what a run
would download, and whether the budget is enough. On a machine that lacks the engine,
the model or a secret, it checks the rest and lists those. PLAN defaults to plan.yaml.`,
		Example: "  gainsay check plan.yaml --launch-time 6m",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if launchTime < 0 {
				return badinput.Errorf("give a time such as 6m", "--launch-time is negative")
			}
			if o.Path, err = planPath(args); err != nil {
				return err
			}
			return cli.Check(cmd.Context(), g.out, g.log, o, launchTime)
		},
	}
	cmd.Flags().DurationVar(&launchTime, "launch-time", 0, "how long one launch takes, boot and measurement together (default: as in an earlier session, or an estimate)")
	planFlags(cmd, &o)
	noFlagCheckFlag(cmd, &o)
	return cmd
}

func demoCommand(g *globals) *cobra.Command {
	var o cli.DemoOptions
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Set up a small real model and tune it",
		Long: `The demo uses llama-server from PATH, or installs llama.cpp into its own cache with
micromamba or conda. It downloads SmolLM2-135M-Instruct (269 MB) from Hugging Face and
tunes it. Where either cannot be had, it says why and tunes the simulator.`,
		Example: "  gainsay demo\n  gainsay demo --model my-model.gguf\n  gainsay demo --show-plan > plan.yaml",
		Args:    cobra.NoArgs,
		RunE:    call(g, cli.Demo, &o),
	}
	cmd.Flags().StringVar(&o.Model, "model", "", "tune this GGUF `FILE`, and download no model")
	cmd.Flags().BoolVar(&o.Real, "real", false, "fail when the engine or the model cannot be had")
	cmd.Flags().BoolVar(&o.Simulated, "simulated", false, "tune the simulator, which needs no download")
	cmd.Flags().BoolVar(&o.ShowPlan, "show-plan", false, "print the plan, and install, download and run nothing")
	return cmd
}

func runCommand(g *globals) *cobra.Command {
	var o cli.RunOptions
	var budget time.Duration
	cmd := &cobra.Command{
		Use:   "run [PLAN]",
		Short: "Run a plan to its end, and print the session",
		Long: `Run measures the baseline, tries each variant on top of those already kept, and
validates the result. Ctrl-C loses nothing that has finished: 'gainsay resume' goes on.
PLAN defaults to plan.yaml, which 'gainsay init' writes.

With --from, a new session starts from what an earlier one learnt: its recipe is tried
first, its launches inform the search, its unproven variants get more pairs, and what
failed or clearly lost is skipped on the same engine version and hardware. Everything
is proven afresh against your own line. PLAN then defaults to the earlier session's.

Exit status: 0 done, with or without a KEEP; 1 failed, degraded or regressed;
2 bad input; 3 an inconclusive regression test; 130 interrupted.`,
		Example: "  gainsay run plan.yaml\n  gainsay run plan.yaml --json | jq .validation\n  gainsay run --from my-model --budget 8h",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cmd.Flags().Changed("budget") {
				if o.Budget = &budget; budget <= 0 {
					return usageError(cmd, errors.New("--budget must be above zero"))
				}
			}
			if cmd.Flags().Changed("from") && o.From == "" {
				return usageError(cmd, errors.New("--from is empty"))
			}
			if o.From == "" || len(args) > 0 {
				if o.Path, err = planPath(args); err != nil {
					return err
				}
			}
			return cli.Run(cmd.Context(), g.out, g.log, o)
		},
	}
	cmd.Flags().StringVar(&o.From, "from", "", "start from what `SESSION` learnt, which may also be a bundle's file")
	cmd.Flags().DurationVar(&budget, "budget", 0, "the most `TIME` that trials may take together (default: the plan's)")
	planFlags(cmd, &o.PlanOptions)
	noFlagCheckFlag(cmd, &o.PlanOptions)
	scoreFlag(cmd, &o.BaselineScore, "ignored with a note: a run measures its own reference, so it needs no `SCORE`")
	return withShareFlags(cmd, g)
}

// withShareFlags adds the flags of a command that launches servers on this machine.
func withShareFlags(cmd *cobra.Command, g *globals) *cobra.Command {
	cmd.Flags().IntVar(&g.log.Share.Slots, "slots", 0, "run at most `N` servers at a time (default: as many as the idle GPUs allow)")
	cmd.Flags().BoolVar(&g.log.Share.BusyGPUs, "allow-busy-gpus", false, "also launch on GPUs where another program holds memory")
	return cmd
}

// planPath returns the plan that a command names, or else the one that init writes.
func planPath(args []string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	if _, err := os.Stat(cli.DefaultPlan); errors.Is(err, fs.ErrNotExist) {
		return "", badinput.Errorf("name a plan, or write one with: gainsay init -- COMMAND...", "there is no %s in this folder", cli.DefaultPlan)
	}
	return cli.DefaultPlan, nil
}

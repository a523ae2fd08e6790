package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"gainsay/internal/base/badinput"
	"gainsay/internal/cli/demo"
	"gainsay/internal/plan"
)

func init() { register(demoCommand) }

type demoFlags struct {
	model                     string
	real, simulated, showPlan bool
}

func demoCommand(a *app) *cobra.Command {
	var flags demoFlags
	cmd := &cobra.Command{
		Use:     "demo",
		GroupID: groupTuning,
		Short:   "Set up a small real model and tune it",
		Long: `The demo uses llama-server from PATH, or installs llama.cpp into its own cache with
micromamba or conda. It downloads SmolLM2-135M-Instruct (269 MB) from Hugging Face and
tunes it. Where either cannot be had, it says why and tunes the simulator.`,
		Example: "  gainsay demo\n  gainsay demo --model my-model.gguf\n  gainsay demo --show-plan > plan.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			text, err := a.demoPlan(cmd.Context(), flags)
			if err != nil {
				return err
			}
			if flags.showPlan {
				_, err := a.stdout.Write(text)
				return err
			}
			dir, err := os.Getwd()
			if err != nil {
				return err
			}
			resolved, err := plan.Parse(cmd.Context(), text, "the demo's plan", dir, plan.Options{Environ: os.Environ(), Progress: a.stderr})
			if err != nil {
				return err
			}
			if err := a.runPlan(cmd.Context(), resolved); err != nil {
				return err
			}
			fmt.Fprintf(a.stderr, "\nNext: '%s' draws this session, and 'gainsay demo --show-plan' prints a plan to start from.\n",
				a.commandLine("report", "-o", "report.html"))
			return nil
		},
	}
	cmd.Flags().StringVar(&flags.model, "model", "", "tune this GGUF `FILE`, and download no model")
	cmd.Flags().BoolVar(&flags.real, "real", false, "fail when the engine or the model cannot be had")
	cmd.Flags().BoolVar(&flags.simulated, "simulated", false, "tune the simulator, which needs no download")
	cmd.Flags().BoolVar(&flags.showPlan, "show-plan", false, "print the plan and run nothing")
	return cmd
}

func (a *app) demoPlan(ctx context.Context, flags demoFlags) ([]byte, error) {
	if flags.simulated {
		if flags.real || flags.model != "" {
			return nil, badinput.Errorf("give one or the other", "--simulated does not go with --real or --model")
		}
		return demo.Simulated()
	}
	text, err := demo.Real(ctx, flags.model, a.stderr)
	if err == nil || flags.real || badinput.Is(err) || ctx.Err() != nil {
		return text, err
	}
	fmt.Fprintf(a.stderr, "The real demo cannot run: %v\n", err)
	a.printHints(err)
	fmt.Fprint(a.stderr, "Tuning the simulator instead. Its figures are simulated.\n\n")
	return demo.Simulated()
}

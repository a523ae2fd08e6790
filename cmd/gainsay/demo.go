package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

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
	cmd.Flags().BoolVar(&o.ShowPlan, "show-plan", false, "print the plan and run nothing")
	return cmd
}

package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func proposeCommand(g *globals) *cobra.Command {
	var o cli.ProposeOptions
	cmd := &cobra.Command{
		Use:   "propose SESSION FILE",
		Short: "Add variants to a live session, from a script or an agent",
		Long: `Propose adds the variants in FILE, or on standard input if it is -, to a session that
has not ended. FILE is YAML or JSON: one variant, a list, or {variants: [...]}. They
get the same proof as the plan's own, and cannot change its workload, grading or
evaluation. A plan with await_proposals: true stays open until 'gainsay stop'.

Exit status: 0 taken; 1 the session ended before it judged them; 2 bad input.`,
		Example: `  gainsay propose my-session more.yaml
  echo '{"name": "fp8", "extra_args": "--kv-cache-dtype fp8"}' | gainsay propose my-session - --wait --json`,
		Args: cobra.ExactArgs(2),
		RunE: call(g, cli.Propose, &o, &o.Session, &o.Path),
	}
	cmd.Flags().BoolVar(&o.Wait, "wait", false, "wait for their verdicts")
	return cmd
}

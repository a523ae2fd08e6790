package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func logsCommand(g *globals) *cobra.Command {
	var o cli.LogsOptions
	cmd := &cobra.Command{
		Use:     "logs [SESSION]",
		Short:   "Print what a session's servers wrote to stderr and stdout",
		Long:    "A launch's output is stored when it ends. A server that was already running has none.",
		Example: "  gainsay logs\n  gainsay logs my-session --variant fp8-kv",
		Args:    cobra.MaximumNArgs(1),
		RunE:    call(g, cli.Logs, &o, &o.Session),
	}
	cmd.Flags().StringVar(&o.Variant, "variant", "", "print only the launches of the variant `NAME`")
	return cmd
}

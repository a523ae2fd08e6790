package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"gainsay/events/store"
	"gainsay/internal/cli/console"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

func init() { register(logsCommand) }

func logsCommand(a *app) *cobra.Command {
	var variant string
	cmd := &cobra.Command{
		Use:     "logs [SESSION]",
		GroupID: groupAnalysis,
		Short:   "Print what a session's servers wrote to stderr and stdout",
		Long:    "A launch's output is stored when it ends. A server that was already running has none.",
		Example: "  gainsay logs\n  gainsay logs my-session --variant fp8-kv",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withView(cmd.Context(), args, func(s *store.Store, view *summary.View) error {
				outputs, err := sessions.Outputs(cmd.Context(), s.Log(), view, variant)
				if err != nil {
					return err
				}
				if len(outputs) == 0 && !a.json {
					fmt.Fprintln(a.stderr, "No such launch has any output on record.")
				}
				return printDocument(a, outputs, console.Outputs)
			})
		},
	}
	cmd.Flags().StringVar(&variant, "variant", "", "print only the launches of the variant `NAME`")
	return cmd
}

package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func reportCommand(g *globals) *cobra.Command {
	var o cli.ReportOptions
	cmd := &cobra.Command{
		Use:     "report [SESSION] -o FILE",
		Short:   "Write a session as one HTML file",
		Example: "  gainsay report -o report.html",
		Args:    cobra.MaximumNArgs(1),
		RunE:    call(g, cli.Report, &o, &o.Session),
	}
	cmd.Flags().StringVarP(&o.Path, "output", "o", "", "write to `FILE`")
	return cmd
}

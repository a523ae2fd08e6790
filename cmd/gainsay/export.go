package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"gainsay/internal/cli"
	"gainsay/internal/exchange/formats"
)

func exportCommand(g *globals) *cobra.Command {
	var o cli.ExportOptions
	cmd := &cobra.Command{
		Use:     "export [SESSION] --format F -o FILE",
		Short:   "Write a session in another format",
		Long:    "Export writes a session in one of these formats:\n" + formatList(formats.Exported),
		Example: "  gainsay export my-eval --format evalplus -o samples.jsonl",
		Args:    cobra.MaximumNArgs(1),
		RunE:    call(g, cli.Export, &o, &o.Session),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Format, "format", "", "the `FORMAT`: "+formats.Names(formats.Exported))
	flags.StringVarP(&o.Path, "output", "o", "", "write to `FILE`")
	flags.StringVar(&o.Table, "table", "", "for csv and parquet, the `TABLE`: requests, answers or trials (default requests; answers for an evaluation)")
	sandboxFlag(cmd, &o.Unsandboxed)
	return cmd
}

// formatList lists formats for a help page, one to a line.
func formatList(all []formats.Format) string {
	var list strings.Builder
	for _, format := range all {
		fmt.Fprintf(&list, "\n  %-11s %s", format.Name, format.Holds)
	}
	return list.String()
}

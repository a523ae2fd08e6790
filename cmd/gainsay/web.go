package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func reportCommand(g *globals) *cobra.Command {
	var o cli.ReportOptions
	cmd := &cobra.Command{
		Use:   "report [SESSION] -o FILE",
		Short: "Write a session as HTML, Markdown or JUnit",
		Long: "HTML is the whole session in one file. Markdown suits a pull request or a job summary, and JUnit a CI system's list of tests.\n" +
			"Those two hold only the result, and never the text of a request, a reply or a server's error.",
		Example: "  gainsay report -o report.html\n  gainsay report -o junit.xml\n  gainsay report --format markdown -o -",
		Args:    cobra.MaximumNArgs(1),
		RunE:    call(g, cli.Report, &o, &o.Session),
	}
	cmd.Flags().StringVarP(&o.Path, "output", "o", "", "write to `FILE`, or with - to standard output")
	cmd.Flags().StringVar(&o.Format, "format", "", "write it as `FORMAT`: html, markdown or junit (default: by the file's extension, or else html)")
	redactFlag(cmd, &o.Redact)
	return cmd
}

func uiCommand(g *globals) *cobra.Command {
	var address string
	var hosts []string
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve the sessions as live web pages",
		Long: "The view only reads the log. On Linux's loopback it answers only to your own user. Elsewhere it needs a token:\n" +
			"$GAINSAY_UI_TOKEN, which the page asks for, or else a random one, which is in the link that it prints.\nIt speaks plain HTTP, so prefer an SSH tunnel.",
		Example: "  gainsay ui\n  gainsay ui --listen 0.0.0.0:8470 --allow-host tuning.example.com",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cli.UI(cmd.Context(), g.out, g.log, address, hosts) },
	}
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8470", "listen on `HOST:PORT`")
	cmd.Flags().StringArrayVar(&hosts, "allow-host", nil, "also answer to the host `NAME`, as behind a proxy")
	return cmd
}

package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func matrixCommand(g *globals) *cobra.Command {
	var o cli.MatrixOptions
	cmd := &cobra.Command{
		Use:   "matrix [RUN...]",
		Short: "Lay evaluations out as models by runtimes",
		Long: `Matrix has a table for each task and data. Every cell gives its empty and truncated counts.
A RUN is a session, SESSION:VARIANT or a path. Without any, it takes every evaluation in
the store, and the latest fills a cell. It refuses one run in two cells.`,
		Example: "  gainsay matrix\n  gainsay matrix -o matrix.html\n  gainsay matrix --cell qwen@mlx=runs/a --cell qwen@llama.cpp=runs/b --format markdown",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Runs = args
			return cli.Matrix(cmd.Context(), g.out, g.log, o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Format, "format", "", "the `FORMAT`: text, markdown or html (default: by the file's extension, or text)")
	flags.StringVarP(&o.Path, "output", "o", "", "write to `FILE`")
	flags.StringArrayVar(&o.Cells, "cell", nil, "place a run yourself, as `MODEL@RUNTIME=RUN`; may be repeated")
	readingFlags(cmd, &o.Reading, g.out.Stderr)
	return cmd
}

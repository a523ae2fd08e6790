package main

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/outfile"
	"gainsay/internal/cli/console"
	"gainsay/internal/exchange"
	"gainsay/internal/session/evaluation"
)

func init() { register(matrixCommand) }

var matrixFormats = map[string]func(*console.Matrix, io.Writer) error{
	"text": (*console.Matrix).Text, "markdown": (*console.Matrix).Markdown, "md": (*console.Matrix).Markdown, "html": (*console.Matrix).HTML,
}

func matrixCommand(a *app) *cobra.Command {
	var reading exchange.Options
	var format, path string
	var cells []string
	cmd := &cobra.Command{
		Use:     "matrix [RUN...]",
		GroupID: groupMeasuring,
		Short:   "Lay evaluations out as models by runtimes",
		Long: `Matrix has a table for each task and data. Every cell gives its empty and truncated counts.
A RUN is a session, SESSION:VARIANT or a path. Without any, it takes every evaluation in
the store, and the latest fills a cell. It refuses one run in two cells.`,
		Example: "  gainsay matrix\n  gainsay matrix -o matrix.html\n  gainsay matrix --cell qwen@mlx=runs/a --cell qwen@llama.cpp=runs/b --format markdown",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if implied := strings.TrimPrefix(strings.ToLower(filepath.Ext(path)), "."); matrixFormats[implied] != nil {
				format = cmp.Or(format, implied)
			}
			render := matrixFormats[cmp.Or(format, "text")]
			if render == nil {
				return badinput.Errorf("the formats are text, markdown and html", "there is no matrix format %q", format)
			}
			runs, err := a.matrixRuns(cmd.Context(), args, cells, reading)
			if err != nil {
				return err
			}
			m, err := console.NewMatrix(runs)
			if err == nil && path != "" {
				err = outfile.Write(path, func(w io.Writer) error { return render(m, w) })
			}
			switch {
			case err == nil && a.json:
				return a.printJSON(m)
			case err == nil && path == "":
				return render(m, a.stdout)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&format, "format", "", "the `FORMAT`: text, markdown or html (default: by the file's extension, or text)")
	flags.StringVarP(&path, "output", "o", "", "write to `FILE`")
	flags.StringArrayVar(&cells, "cell", nil, "place a run yourself, as `MODEL@RUNTIME=RUN`; may be repeated")
	a.readingFlags(cmd, &reading)
	return cmd
}

var cellSyntax = regexp.MustCompile(`^([^=]+)@([^=@]+)=(.+)$`)

func (a *app) matrixRuns(ctx context.Context, refs, cells []string, reading exchange.Options) (runs []*evaluation.Run, err error) {
	if len(refs)+len(cells) == 0 {
		err = a.withStore(ctx, false, func(s *store.Store) (err error) {
			runs, err = evaluation.All(ctx, s.Log())
			return err
		})
		return runs, err
	}
	for _, ref := range refs {
		run, err := a.findRun(ctx, ref, reading)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	for _, cell := range cells {
		parts := cellSyntax.FindStringSubmatch(cell)
		if parts == nil {
			return nil, badinput.Errorf("for example: --cell qwen@mlx=my-session", "--cell %q is not MODEL@RUNTIME=RUN", cell)
		}
		run, err := a.findRun(ctx, parts[3], reading)
		if err != nil {
			return nil, err
		}
		run.Model, run.Runtime = parts[1], parts[2]
		runs = append(runs, run)
	}
	// Whoever names a run twice meant two runs, even where both would land in one cell.
	return runs, console.Distinct(runs)
}

package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/events/store"
	"gainsay/internal/badinput"
	"gainsay/internal/exchange"
	"gainsay/internal/sessions"
)

func init() { register(importCommand) }

// importFormat is one kind of file or folder that import reads.
type importFormat struct {
	name, what string
	// claims looks at the content, and reports whether the source is of this kind.
	claims func(*exchange.Source) bool
	read   func(context.Context, *exchange.Source, exchange.Options) (*exchange.Import, error)
	// restore stands in for read where the source holds a session's own events. It returns the session's id.
	restore func(context.Context, *app, *exchange.Source) (string, error)
	// flags names those of rescore, task and measure that it understands.
	flags []string
}

// importFormats is filled by each format's own file.
var importFormats []importFormat

func registerImport(f importFormat) {
	importFormats = append(importFormats, f)
	slices.SortFunc(importFormats, func(a, b importFormat) int { return cmp.Compare(a.name, b.name) })
}

// importFlags says how a path is read.
type importFlags struct {
	exchange.Options
	format string
}

func (f *importFlags) add(a *app, cmd *cobra.Command) {
	f.Progress = a.stderr
	flags := cmd.Flags()
	flags.BoolVar(&f.Rescore, "rescore", false, "grade an EvalPlus run's raw replies again, in the sandbox")
	flags.StringVar(&f.Data, "data", "", "rescore against the problems in `FILE` (default: the published HumanEval+)")
	flags.StringVar(&f.Task, "task", "", "read the task `NAME` from results that hold several")
	flags.StringVar(&f.Measure, "measure", "", "count the metric or filter `NAME`, such as acc_norm or flexible-extract")
	sandboxFlag(cmd, &f.Unsandboxed)
}

func importCommand(a *app) *cobra.Command {
	var f importFlags
	var name, model, runtime string
	var kinds strings.Builder
	for _, format := range importFormats {
		fmt.Fprintf(&kinds, "\n  %-11s %s", format.name, format.what)
	}
	cmd := &cobra.Command{
		Use:     "import PATH",
		GroupID: groupAnalysis,
		Short:   "Store another tool's results as a session",
		Long: "Import reads exactly the file or folder named, and tells its format by its content.\n" +
			"It stores all of it or nothing. Another tool's figures are marked as carrying no evidence.\n" + kinds.String(),
		Example: "  gainsay import results/raw/my-model\n  gainsay import results/raw/my-model --rescore --runtime mlx",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			source, format, err := f.open(args[0])
			if err != nil {
				return err
			}
			if format.restore != nil {
				if name+model+runtime != "" {
					return badinput.Errorf("leave out --name, --model and --runtime", "a %s is imported unchanged", format.name)
				}
				id, err := format.restore(ctx, a, source)
				if err != nil {
					return err
				}
				return a.withStore(ctx, false, func(s *store.Store) error { return a.printStored(ctx, s, id) })
			}
			im, err := f.read(ctx, source, format)
			if err != nil {
				return err
			}
			relabel(im, name, model, runtime)
			return a.withStore(ctx, true, func(s *store.Store) error {
				id, err := im.Store(ctx, s.Log())
				if err != nil {
					return err
				}
				return a.printStored(ctx, s, id)
			})
		},
	}
	f.add(a, cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.format, "format", "", "read it as `FORMAT`, whatever it looks like")
	flags.StringVar(&name, "name", "", "the session's `NAME`")
	flags.StringVar(&model, "model", "", "the model's `NAME`, which is its row in a matrix")
	flags.StringVar(&runtime, "runtime", "", "the runtime's `NAME`, which is its column in a matrix")
	return cmd
}

func relabel(im *exchange.Import, name, model, runtime string) {
	im.Name = cmp.Or(name, im.Name)
	if model != "" {
		im.Model = cmp.Or(im.Model, &events.Model{})
		im.Model.Name = model
	}
	if runtime != "" {
		im.Runtime = &runtime
	}
}

func (a *app) printStored(ctx context.Context, s *store.Store, id string) error {
	view, err := sessions.Read(ctx, s.Log(), id)
	if err != nil {
		return err
	}
	return a.printSession(view)
}

// open finds a path's format, and refuses a flag that the format would ignore.
func (f *importFlags) open(path string) (*exchange.Source, importFormat, error) {
	source, err := exchange.Open(path)
	if err != nil {
		return nil, importFormat{}, err
	}
	format, err := f.formatOf(source)
	if err != nil {
		return nil, format, err
	}
	for flag, given := range map[string]bool{"rescore": f.Rescore, "task": f.Task != "", "measure": f.Measure != ""} {
		if given && !slices.Contains(format.flags, flag) {
			return nil, format, badinput.Errorf("leave it out", "--%s does not apply to %s, whose format is %s", flag, path, format.name)
		}
	}
	if f.Data != "" && !f.Rescore {
		return nil, format, badinput.Errorf("add --rescore, or leave it out", "--data serves only to rescore")
	}
	return source, format, nil
}

func (f *importFlags) read(ctx context.Context, source *exchange.Source, format importFormat) (*exchange.Import, error) {
	im, err := format.read(ctx, source, f.Options)
	if err == nil {
		im.Finish(format.name, source)
	}
	return im, err
}

func (f *importFlags) formatOf(source *exchange.Source) (importFormat, error) {
	var found importFormat
	var all, claimed []string
	for _, format := range importFormats {
		all = append(all, format.name)
		if format.name == f.format || f.format == "" && format.claims(source) {
			found, claimed = format, append(claimed, format.name)
		}
	}
	hint := "the formats are " + strings.Join(all, ", ") + "; see 'gainsay import --help'"
	switch {
	case len(claimed) == 1:
		return found, nil
	case len(claimed) > 1:
		return found, badinput.Errorf("name one file, or import it with --format", "%s holds several runs or kinds of result: %s", source.Path, strings.Join(claimed, ", "))
	case f.format != "":
		return found, badinput.Errorf(hint, "there is no format %q to import", f.format)
	}
	return found, unknownKind(source, hint)
}

// unknownKind says why no format claims a source.
func unknownKind(source *exchange.Source, hint string) error {
	if source.IsDir {
		runs := slices.DeleteFunc(source.Folders(), func(folder *exchange.Source) bool {
			return !slices.ContainsFunc(importFormats, func(format importFormat) bool { return format.claims(folder) })
		})
		switch len(runs) {
		case 0:
			return badinput.Errorf(hint, "%s holds no results of a known kind; its subfolders are not searched", source.Path)
		case 1:
			return badinput.Errorf("name "+runs[0].Path, "%s holds no run of its own; its subfolders are not searched", source.Path)
		}
		return badinput.Errorf("name one of them", "%s holds several runs: %s", source.Path, exchange.Names(runs))
	}
	text, err := source.Text()
	if err != nil {
		return badinput.Mark(err, hint)
	}
	if strings.TrimSpace(string(text[:min(len(text), 1024)])) == "" {
		return badinput.Errorf(hint, "%s is empty", source.Path)
	}
	if err := source.Malformed(); err != nil {
		return err
	}
	return badinput.Errorf(hint, "%s is of an unknown kind", source.Path)
}

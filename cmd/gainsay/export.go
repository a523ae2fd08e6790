package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events/store"
	"gainsay/internal/badinput"
	"gainsay/internal/sessions"
	"gainsay/internal/summary"
)

func init() { register(exportCommand) }

// exportFormat is one kind of file that export writes.
type exportFormat struct {
	name, what string
	write      func(context.Context, exportJob) error
	// flags, if it is not nil, adds the format's own flags to the command.
	flags func(*cobra.Command)
}

// exportJob is one session to write.
type exportJob struct {
	*app
	cmd   *cobra.Command
	store *store.Store
	view  *summary.View
	path  string
}

// exportFormats is filled by each format's own file.
var exportFormats []exportFormat

func registerExport(f exportFormat) {
	exportFormats = append(exportFormats, f)
	slices.SortFunc(exportFormats, func(a, b exportFormat) int { return cmp.Compare(a.name, b.name) })
}

func exportCommand(a *app) *cobra.Command {
	var name, path string
	var names []string
	var kinds strings.Builder
	for _, format := range exportFormats {
		names = append(names, format.name)
		fmt.Fprintf(&kinds, "\n  %-11s %s", format.name, format.what)
	}
	cmd := &cobra.Command{
		Use:     "export [SESSION] --format F -o FILE",
		GroupID: groupAnalysis,
		Short:   "Write a session in another format",
		Long:    "Export writes a session in one of these formats:\n" + kinds.String(),
		Example: "  gainsay export my-eval --format evalplus -o samples.jsonl",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			at, hint := slices.Index(names, name), "the formats are "+strings.Join(names, ", ")
			switch {
			case name == "":
				return badinput.Errorf(hint, "export needs --format")
			case at < 0:
				return badinput.Errorf(hint, "there is no format %q to export", name)
			case path == "":
				return badinput.Errorf("add -o FILE", "export needs a file to write")
			}
			return a.withSession(cmd.Context(), args, func(s *store.Store, id string) error {
				view, err := sessions.Read(cmd.Context(), s.Log(), id)
				if err != nil {
					return err
				}
				if err := exportFormats[at].write(cmd.Context(), exportJob{a, cmd, s, view, path}); err != nil || !a.json {
					return err
				}
				return a.printJSON(writtenFile{id, path})
			})
		},
	}
	cmd.Flags().StringVar(&name, "format", "", "the `FORMAT`: "+strings.Join(names, ", "))
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to `FILE`")
	for _, format := range exportFormats {
		if format.flags != nil {
			format.flags(cmd)
		}
	}
	return cmd
}

// writeExport gives a file what write produces. One that fails before its first 64 KB leaves the old file alone.
func writeExport(path string, write func(io.Writer) error) error {
	out, err := openOutput("-o", path)
	if err != nil {
		return err
	}
	defer out.discard()
	if err := write(out.buffer); err != nil {
		return err
	}
	return errors.Wrap(out.keep(), path)
}

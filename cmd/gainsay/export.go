package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"gainsay/events/checkpoint"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/exchange/formats"
	"gainsay/internal/session/sessions"
)

func init() { register(exportCommand) }

func exportCommand(a *app) *cobra.Command {
	var name string
	job := formats.Export{Note: a.note}
	cmd := &cobra.Command{
		Use:     "export [SESSION] --format F -o FILE",
		GroupID: groupAnalysis,
		Short:   "Write a session in another format",
		Long:    "Export writes a session in one of these formats:\n" + formatList(formats.Exported()),
		Example: "  gainsay export my-eval --format evalplus -o samples.jsonl",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			write, err := formats.WriterOf(name)
			if err != nil {
				return err
			}
			if job.Path == "" {
				return badinput.Errorf("add -o FILE", "export needs a file to write")
			}
			ctx := cmd.Context()
			return a.withSession(ctx, args, func(s *store.Store, id string) error {
				view, err := sessions.Read(ctx, s.Log(), id)
				if err != nil {
					return err
				}
				job.Log, job.View = s.Log(), view
				job.Signer = func() (checkpoint.Signer, error) { return a.signer(s) }
				if err := write(ctx, job); err != nil || !a.json {
					return err
				}
				return a.printJSON(writtenFile{id, job.Path})
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&name, "format", "", "the `FORMAT`: "+formats.Names(formats.Exported()))
	flags.StringVarP(&job.Path, "output", "o", "", "write to `FILE`")
	flags.StringVar(&job.Table, "table", "", "for csv and parquet, the `TABLE`: requests, answers or trials (default requests; answers for an evaluation)")
	sandboxFlag(cmd, &job.Unsandboxed)
	return cmd
}

// formatList is the end of a help page.
func formatList(all []formats.Label) string {
	var list strings.Builder
	for _, format := range all {
		fmt.Fprintf(&list, "\n  %-11s %s", format.Name, format.Holds)
	}
	return list.String()
}

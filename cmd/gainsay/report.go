package main

import (
	"io"

	"github.com/spf13/cobra"

	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/outfile"
	"gainsay/services/report"
)

func init() { register(reportCommand) }

func reportCommand(a *app) *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:     "report [SESSION] -o FILE",
		GroupID: groupAnalysis,
		Short:   "Write a session as one HTML file",
		Example: "  gainsay report -o report.html",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if path == "" {
				return badinput.Errorf("for example: gainsay report -o report.html", "report needs a file to write")
			}
			return a.withSession(cmd.Context(), args, func(s *store.Store, id string) error {
				html, err := report.Write(cmd.Context(), s.Log(), id)
				if err != nil {
					return err
				}
				err = outfile.Write(path, func(w io.Writer) error {
					_, err := w.Write(html)
					return err
				})
				if err != nil || !a.json {
					return err
				}
				return a.printJSON(writtenFile{id, path})
			})
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to `FILE`")
	return cmd
}

package main

import (
	"os"

	"github.com/spf13/cobra"

	"gainsay/events/store"
	"gainsay/internal/badinput"
	"gainsay/services/report"
)

func init() { register(reportCommand) }

// writtenFile is the JSON output of a command whose result is a file.
type writtenFile struct {
	Session string `json:"session"`
	File    string `json:"file"`
}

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
				if err := os.WriteFile(path, html, 0o666); err != nil {
					return badinput.Mark(err, "give -o a file in a folder that exists and that you can write to")
				}
				if a.json {
					return a.printJSON(writtenFile{id, path})
				}
				return nil
			})
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to `FILE`")
	return cmd
}

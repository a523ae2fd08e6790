package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gainsay/internal/exchange/tables"
)

func init() {
	registerExport(exportFormat{
		name: "csv", what: "the requests, answers or trials (--table), safe to open in a spreadsheet", write: exportTable(tables.CSV),
		flags: func(cmd *cobra.Command) {
			cmd.Flags().String("table", "", "for csv and parquet, the `TABLE`: requests, answers or trials (default requests; answers for an evaluation)")
		},
	})
	registerExport(exportFormat{name: "parquet", what: "the same tables, typed and with exact text", write: exportTable(tables.Parquet)})
}

func exportTable(format tables.Format) func(context.Context, exportJob) error {
	return func(ctx context.Context, j exportJob) error {
		usual := "requests"
		if j.view.State.Plan().Workload == nil {
			usual = "answers"
		}
		table := cmp.Or(j.cmd.Flag("table").Value.String(), usual)
		return writeExport(j.path, func(w io.Writer) error {
			n, err := tables.Write(ctx, w, format, table, j.store.Log(), j.view)
			if err == nil && n == 0 {
				fmt.Fprintf(j.stderr, "note: the session holds no %s, so the table is empty\n", table)
			}
			return err
		})
	}
}

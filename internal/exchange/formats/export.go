package formats

import (
	"cmp"
	"context"
	"io"
	"time"

	"gainsay/events/checkpoint"
	"gainsay/events/eventlog"
	"gainsay/internal/audit"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/outfile"
	"gainsay/internal/exchange/breakdown"
	"gainsay/internal/exchange/bundle"
	"gainsay/internal/exchange/tables"
	"gainsay/internal/session/summary"
)

// Export is one session to write.
type Export struct {
	Log  *eventlog.Log
	View *summary.View
	Path string
	// Table is for csv and parquet. It defaults to the requests, or to the answers for a session that only evaluates.
	Table string
	// Unsandboxed lets evalplus take code from replies without a sandbox.
	Unsandboxed bool
	// Signer is called only for a bundle.
	Signer func() (checkpoint.Signer, error)
	// Note tells the user something that the format has no way to record.
	Note func(string)
}

// Writer writes one format.
type Writer func(context.Context, Export) error

var writers = []struct {
	Label
	write Writer
}{
	{Label{"breakdown", "Hyperloom's session_breakdown.json, version 6.0"}, writeBreakdown},
	{Label{Bundle, bundleHolds}, writeBundle},
	{Label{"colibri", "the results CSV of an evaluation on colibri"}, writeColibri},
	{Label{"csv", "the requests, answers or trials (--table), safe to open in a spreadsheet"}, tableWriter(tables.CSV)},
	{Label{"evalplus", "samples for evalplus.evaluate, with the raw replies beside them"}, writeEvalPlus},
	{Label{"parquet", "the same tables as csv, typed and with exact text"}, tableWriter(tables.Parquet)},
}

// Exported lists the formats that can be exported.
func Exported() (all []Label) {
	for _, w := range writers {
		all = append(all, w.Label)
	}
	return all
}

// WriterOf returns the writer of the format that --format names.
func WriterOf(name string) (Writer, error) {
	for _, w := range writers {
		if w.Name == name {
			return w.write, nil
		}
	}
	hint := "the formats are " + Names(Exported())
	if name == "" {
		return nil, badinput.Errorf(hint, "export needs --format")
	}
	return nil, badinput.Errorf(hint, "there is no format %q to export", name)
}

func writeBreakdown(_ context.Context, j Export) error {
	return outfile.Write(j.Path, func(w io.Writer) error { return breakdown.Write(w, j.View, time.Now()) })
}

func writeBundle(ctx context.Context, j Export) error {
	stored := audit.Stored{Log: j.Log, Session: j.View.State.Session}
	key, err := j.Signer()
	if err != nil {
		return err
	}
	kept, err := stored.Checkpoint(ctx)
	if err != nil {
		return err
	}
	return outfile.Write(j.Path, func(w io.Writer) error { return bundle.Write(ctx, w, stored, key, kept) })
}

func tableWriter(format tables.Format) Writer {
	return func(ctx context.Context, j Export) error {
		usual := "requests"
		if j.View.State.Plan().Workload == nil {
			usual = "answers"
		}
		table := cmp.Or(j.Table, usual)
		return outfile.Write(j.Path, func(w io.Writer) error {
			rows, err := tables.Write(ctx, w, format, table, j.Log, j.View)
			if err == nil && rows == 0 {
				j.Note("the session holds no " + table + ", so the table is empty")
			}
			return err
		})
	}
}

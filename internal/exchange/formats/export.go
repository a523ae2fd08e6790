package formats

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/checkpoint"
	"gainsay/events/eventlog"
	"gainsay/internal/accuracy/colibri"
	"gainsay/internal/accuracy/humaneval"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/audit"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/outfile"
	"gainsay/internal/exchange"
	"gainsay/internal/exchange/breakdown"
	"gainsay/internal/exchange/bundle"
	"gainsay/internal/exchange/colibricsv"
	"gainsay/internal/exchange/evalplus"
	"gainsay/internal/exchange/tables"
	"gainsay/internal/launch/engine"
	"gainsay/internal/session/evaluation"
	"gainsay/internal/session/sessions"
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

// Exported lists the formats that can be exported.
var Exported = []Format{
	{Name: "breakdown", Holds: "Hyperloom's session_breakdown.json, version 6.0", write: writeBreakdown},
	{Name: Bundle, Holds: bundleHolds, write: writeBundle},
	{Name: "colibri", Holds: "the results CSV of an evaluation on colibri", write: writeColibri},
	{Name: "csv", Holds: "the requests, answers or trials (--table), safe to open in a spreadsheet", write: tableWriter(tables.CSV)},
	{Name: "evalplus", Holds: "samples for evalplus.evaluate, with the raw replies beside them", write: writeEvalPlus},
	{Name: "parquet", Holds: "the same tables as csv, typed and with exact text", write: tableWriter(tables.Parquet)},
}

// WriterOf returns the writer of the format that --format names.
func WriterOf(name string) (Writer, error) {
	for _, f := range Exported {
		if f.Name == name {
			return f.write, nil
		}
	}
	hint := "the formats are " + Names(Exported)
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

func writeColibri(ctx context.Context, j Export) error {
	doc, p := j.View.Session(), j.View.State.Plan()
	if p.Server.Baseline.Engine != engine.Colibri || p.Accuracy == nil || p.Accuracy.Data == nil {
		return badinput.Errorf("choose another format", "session %s did not run colibri, so it lacks the token counts and greedy flags of that format", doc.Name)
	}
	t, _, err := sessions.OpenTask(ctx, j.Log, p.Accuracy)
	if err != nil {
		return err
	}
	run := colibricsv.Results{
		Model: p.Server.Baseline.Env[colibri.ModelVariable], Task: p.Accuracy.Task, Seed: p.Accuracy.Seed,
		Started: doc.StartedAt.Local(), Took: doc.Charged(),
	}
	for number, answer := range j.View.Sitting("").Answers {
		var q colibricsv.Question
		q.Choices, q.Gold = task.Choices(t, number%t.Len())
		if answer != nil && len(answer.Tries) > 0 && (answer.Grade == nil || answer.Grade.Status != events.Errored) {
			last := answer.Tries[len(answer.Tries)-1]
			if scores := colibri.Scores(last); last.Error == nil && len(scores) == len(q.Choices) {
				q.Scores = scores
			}
		}
		run.Questions = append(run.Questions, q)
	}
	return outfile.Write(j.Path, func(w io.Writer) error { return colibricsv.Write(w, run) })
}

func writeEvalPlus(ctx context.Context, j Export) error {
	stem, named := strings.CutSuffix(j.Path, ".jsonl")
	if !named {
		return badinput.Errorf("for example: -o samples.jsonl", "EvalPlus reads only a file whose name ends in .jsonl")
	}
	run, err := evaluation.Load(ctx, j.Log, j.View, "")
	if err != nil {
		return err
	}
	problems := func() (*humaneval.Set, error) {
		data := j.View.Session().Evaluation.DataBlob
		if data == nil {
			return nil, errors.Newf("%s does not hold its problems, so no code can be taken from its replies", run.Name)
		}
		blob, err := j.Log.GetBlob(ctx, *data)
		if err != nil {
			return nil, err
		}
		return humaneval.Parse("the stored data", blob, humaneval.Suite(run.Task), 0)
	}
	code, raw, err := evalplus.Export(ctx, run, problems, j.Unsandboxed)
	if err == nil {
		err = outfile.Write(j.Path, func(w io.Writer) error { return exchange.WriteLines(w, code) })
	}
	if err == nil && raw != nil {
		err = outfile.Write(stem+".raw.jsonl", func(w io.Writer) error { return exchange.WriteLines(w, raw) })
	}
	if err != nil {
		return err
	}
	if card := run.Scorecard; card.Correct+card.Wrong < card.Items {
		j.Note(fmt.Sprintf("EvalPlus will count the %d empty, %d truncated and %d errored replies as wrong", card.Empty, card.Truncated, card.Errored))
	}
	if run.Withdrawn != nil {
		j.Note(fmt.Sprintf("the session is withdrawn, which these files cannot say: %q", *run.Withdrawn))
	}
	for _, old := range []string{stem + "_eval_results.json", stem + ".eval_results.json"} {
		if _, err := os.Stat(old); err == nil {
			j.Note(fmt.Sprintf("remove %s, or EvalPlus will reuse it and not grade these samples", old))
		}
	}
	return nil
}

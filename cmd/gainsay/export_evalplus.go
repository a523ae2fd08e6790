package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/internal/badinput"
	"gainsay/internal/evaluation"
	"gainsay/internal/exchange/evalplus"
	"gainsay/internal/humaneval"
)

func init() {
	registerExport(exportFormat{
		name: "evalplus", what: "samples for evalplus.evaluate, with the raw replies beside them",
		write: exportEvalPlus, flags: func(cmd *cobra.Command) { sandboxFlag(cmd, new(bool)) },
	})
}

func exportEvalPlus(ctx context.Context, j exportJob) error {
	stem, named := strings.CutSuffix(j.path, ".jsonl")
	if !named {
		return badinput.Errorf("for example: -o samples.jsonl", "EvalPlus reads only a file whose name ends in .jsonl")
	}
	run, err := evaluation.Load(ctx, j.store.Log(), j.view, "")
	if err != nil {
		return err
	}
	if err := evalplus.Exportable(run); err != nil {
		return err
	}
	problems := func() (*humaneval.Set, error) {
		var data *events.Blob
		if im := j.view.State.Imported.Data; im != nil {
			data = im.Evaluation.Data
		} else {
			data = j.view.State.Plan().Accuracy.Data
		}
		if data == nil {
			return nil, errors.Newf("%s does not hold its problems, so no code can be taken from its replies", run.Name)
		}
		blob, err := j.store.Log().GetBlob(ctx, *data)
		if err != nil {
			return nil, err
		}
		return humaneval.Parse("the stored data", blob, humaneval.Suite(run.Task), 0)
	}
	code, raw, err := evalplus.Export(ctx, run, problems, j.cmd.Flag("no-sandbox").Value.String() == "true")
	if err == nil {
		err = writeExport(j.path, code.Write)
	}
	if err == nil && raw != nil {
		err = writeExport(stem+".raw.jsonl", raw.Write)
	}
	if err != nil {
		return err
	}
	if card := run.Scorecard; card.Correct+card.Wrong < card.Items {
		fmt.Fprintf(j.stderr, "note: EvalPlus will count the %d empty, %d truncated and %d errored replies as wrong\n", card.Empty, card.Truncated, card.Errored)
	}
	if run.Withdrawn != nil {
		fmt.Fprintf(j.stderr, "note: the session is withdrawn, which these files cannot say: %q\n", *run.Withdrawn)
	}
	for _, old := range []string{stem + "_eval_results.json", stem + ".eval_results.json"} {
		if _, err := os.Stat(old); err == nil {
			fmt.Fprintf(j.stderr, "note: remove %s, or EvalPlus will reuse it and not grade these samples\n", old)
		}
	}
	return nil
}

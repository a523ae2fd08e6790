package formats

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/internal/accuracy/humaneval"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/outfile"
	"gainsay/internal/exchange/evalplus"
	"gainsay/internal/session/evaluation"
)

func writeEvalPlus(ctx context.Context, j Export) error {
	stem, named := strings.CutSuffix(j.Path, ".jsonl")
	if !named {
		return badinput.Errorf("for example: -o samples.jsonl", "EvalPlus reads only a file whose name ends in .jsonl")
	}
	run, err := evaluation.Load(ctx, j.Log, j.View, "")
	if err != nil {
		return err
	}
	if err := evalplus.Exportable(run); err != nil {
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
		err = outfile.Write(j.Path, code.Write)
	}
	if err == nil && raw != nil {
		err = outfile.Write(stem+".raw.jsonl", raw.Write)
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

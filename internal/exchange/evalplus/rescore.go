package evalplus

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"gainsay/events"
	"gainsay/internal/badinput"
	"gainsay/internal/exchange"
	"gainsay/internal/humaneval"
	"gainsay/internal/task"
)

// rescore grades the replies as a session's own would be graded.
func (r run) rescore(ctx context.Context, im *exchange.Import, options exchange.Options) error {
	replies, progress := r.replies(), cmp.Or(options.Progress, io.Discard)
	ids := replies.ids()
	if strings.HasPrefix(ids[0], "Mbpp/") {
		return badinput.Errorf("leave out --rescore to take EvalPlus's own verdicts", "MBPP cannot be rescored")
	}
	spec := events.Accuracy{Task: string(humaneval.Plus), Unsandboxed: options.Unsandboxed}
	blob, err := task.Prepare(ctx, &spec, options.Data, 0, progress)
	if err != nil {
		return err
	}
	set, err := humaneval.Parse("the data", blob, humaneval.Plus, 0)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if !slices.ContainsFunc(set.Problems, func(p humaneval.Problem) bool { return p.ID == id }) {
			return badinput.Errorf("give --data the problems that the run answered", "the run answers %s, which the data lacks", id)
		}
	}
	t, err := task.Open(spec, blob)
	if err != nil {
		return err
	}
	if closer, ok := t.(io.Closer); ok {
		defer closer.Close()
	}

	fmt.Fprintf(progress, "Grading the replies to %d problems\n", len(ids))
	answers := make([]events.GradedAnswer, t.Len()*replies.rounds())
	var graders errgroup.Group
	graders.SetLimit(runtime.GOMAXPROCS(0))
	for q := 0; q < len(answers) && ctx.Err() == nil; q++ {
		a, item := &answers[q], q%t.Len()
		a.ItemID, a.Status = t.ID(item), events.Missing
		reply := replies.at(a.ItemID, q/t.Len())
		if reply == nil {
			continue
		}
		if a.Text = new(reply.text()); reply.Solution == nil && !reply.blank() {
			a.Text = new(set.Problems[item].Prompt + reply.text())
		}
		graders.Go(func() error {
			a.Status, a.Detail, a.Marks = t.Grade(ctx, item, []events.Reply{{Text: a.Text}})
			return nil
		})
	}
	if err := cmp.Or(graders.Wait(), ctx.Err()); err != nil {
		return err
	}
	im.SetAnswers(events.ImportedEvaluation{Task: spec.Task, Items: t.Len(), DataHash: new("md5:" + set.MD5()), Rescored: true}, answers)
	im.Data = blob
	r.noteChanges(im, set.MD5())
	return nil
}

// noteChanges says where the new grades differ from the result file's.
func (r run) noteChanges(im *exchange.Import, md5 string) {
	if r.results == nil {
		return
	}
	if r.graded.Hash != md5 {
		im.Notef("The result file was graded on other data, with the MD5 %s.", r.graded.Hash)
	}
	changed := map[string][]string{}
	for q, a := range im.Answers {
		if old := r.graded.Eval.at(a.ItemID, q/im.Evaluation.Items); old != nil {
			for mark, passed := range verdict(a.ItemID, *old, *old).Marks {
				if passed != a.Marks[mark] {
					changed[mark] = append(changed[mark], a.ItemID)
				}
			}
		}
	}
	for _, mark := range []string{"plus", "base"} {
		if ids := changed[mark]; len(ids) > 0 {
			im.Notef("Rescoring changed %d of the result file's %s verdicts, starting with %s.", len(ids), mark, strings.Join(ids[:min(len(ids), 8)], ", "))
		}
	}
}

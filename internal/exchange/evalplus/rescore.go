package evalplus

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/accuracy/humaneval"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/base/badinput"
	"gainsay/internal/exchange"
)

// rescore grades the replies as a session's own would be graded.
func (r run) rescore(ctx context.Context, im *exchange.Import, options exchange.Options) error {
	replies, progress := r.replies(), cmp.Or(options.Progress, io.Discard)
	ids := replies.ids()
	if strings.HasPrefix(ids[0], "Mbpp/") {
		return badinput.Errorf("leave out --rescore to take EvalPlus's own verdicts", "MBPP cannot be rescored")
	}
	grader, err := task.NewRegrader(ctx, options.Data, options.Unsandboxed, progress)
	if err != nil {
		return err
	}
	defer grader.Close()
	set := grader.Set
	for _, id := range ids {
		if !slices.ContainsFunc(set.Problems, func(p humaneval.Problem) bool { return p.ID == id }) {
			return badinput.Errorf("give --data the problems that the run answered", "the run answers %s, which the data lacks", id)
		}
	}

	fmt.Fprintf(progress, "Grading the replies to %d problems\n", len(ids))
	items := len(set.Problems)
	answers := make([]events.GradedAnswer, items*replies.rounds())
	for q := range answers {
		a, p := &answers[q], &set.Problems[q%items]
		a.ItemID, a.Status = p.ID, events.Missing
		reply := replies.at(p.ID, q/items)
		if reply == nil {
			continue
		}
		a.Text = new(reply.text())
		if reply.Solution == nil && !reply.blank() {
			a.Text = new(p.Prompt + reply.text())
		}
	}
	if err := grader.Grade(ctx, answers); err != nil {
		return err
	}
	im.SetAnswers(events.ImportedEvaluation{Task: string(humaneval.Plus), Items: items, DataHash: new("md5:" + set.MD5()), Rescored: true}, answers)
	im.Data = set.Stored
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

package evalplus

import (
	"context"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/accuracy/humaneval"
	"gainsay/internal/base/badinput"
	"gainsay/internal/session/evaluation"
)

// Line is one line of a samples file.
type Line struct {
	TaskID   string `json:"task_id"`
	Solution string `json:"solution"`
}

// Export returns a run's code, and its raw replies or nil if it has none. It refuses a run that EvalPlus could not take.
// It calls problems and starts a sandbox only if some code has to be extracted from a reply.
func Export(ctx context.Context, r *evaluation.Run, problems func() (*humaneval.Set, error), unsandboxed bool) (code, raw []Line, err error) {
	switch card := r.Scorecard; {
	case r.Answers == nil || !strings.HasPrefix(r.Task, "humaneval") && !strings.HasPrefix(r.Task, "mbpp"):
		return nil, nil, badinput.Errorf("export an evaluation of humaneval or humaneval+", "%s holds no code for EvalPlus: its task is %s", r.Name, r.Task)
	case !card.Complete:
		return nil, nil, badinput.Errorf("'gainsay resume' asks the rest", "%s lacks %d of its %d answers, and EvalPlus needs one for every task", r.Name, card.Missing, card.Items)
	}
	var set *humaneval.Set
	var grader *humaneval.Grader
	hasRaw := false
	for _, a := range r.Answers {
		reply, solution := "", ""
		if a.Text != nil && a.Status != events.Errored {
			reply, hasRaw = *a.Text, true
		}
		switch {
		case a.Solution != nil:
			solution = *a.Solution
		case strings.TrimSpace(reply) != "":
			if grader == nil {
				if set, err = problems(); err == nil {
					grader, err = humaneval.NewGrader(ctx, unsandboxed)
				}
				if err != nil {
					return nil, nil, err
				}
				defer grader.Close()
			}
			at := slices.IndexFunc(set.Problems, func(p humaneval.Problem) bool { return p.ID == a.ItemID })
			if at < 0 {
				return nil, nil, errors.Newf("the data lacks the problem %s", a.ItemID)
			}
			if solution, err = grader.Sanitize(ctx, &set.Problems[at], reply); err != nil {
				return nil, nil, errors.Wrap(err, a.ItemID)
			}
		}
		code, raw = append(code, Line{a.ItemID, solution}), append(raw, Line{a.ItemID, reply})
	}
	if !hasRaw {
		raw = nil
	}
	return code, raw, nil
}

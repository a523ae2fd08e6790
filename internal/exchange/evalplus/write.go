package evalplus

import (
	"context"
	"encoding/json"
	"io"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/badinput"
	"gainsay/internal/evaluation"
	"gainsay/internal/humaneval"
)

// Samples is the content of a samples file.
type Samples []line

type line struct {
	TaskID   string `json:"task_id"`
	Solution string `json:"solution"`
}

// Write writes one sample a line.
func (s Samples) Write(w io.Writer) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	for _, sample := range s {
		if err := enc.Encode(sample); err != nil {
			return err
		}
	}
	return nil
}

// Exportable refuses a run that EvalPlus could not take.
func Exportable(r *evaluation.Run) error {
	switch card := r.Scorecard; {
	case r.Answers == nil || !strings.HasPrefix(r.Task, "humaneval") && !strings.HasPrefix(r.Task, "mbpp"):
		return badinput.Errorf("export an evaluation of humaneval or humaneval+", "%s holds no code for EvalPlus: its task is %s", r.Name, r.Task)
	case !card.Complete:
		return badinput.Errorf("'gainsay resume' asks the rest", "%s lacks %d of its %d answers, and EvalPlus needs one for every task", r.Name, card.Missing, card.Items)
	}
	return nil
}

// Export returns a run's code and its raw replies, which are nil when the run has none. The
// problems are asked for, and a sandbox started, only when code must be taken from a reply.
func Export(ctx context.Context, r *evaluation.Run, problems func() (*humaneval.Set, error), unsandboxed bool) (code, raw Samples, err error) {
	var grader *humaneval.Grader
	byID := map[string]*humaneval.Problem{}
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
				set, err := problems()
				if err != nil {
					return nil, nil, err
				}
				for i, p := range set.Problems {
					byID[p.ID] = &set.Problems[i]
				}
				if grader, err = humaneval.NewGrader(ctx, unsandboxed); err != nil {
					return nil, nil, err
				}
				defer grader.Close()
			}
			if byID[a.ItemID] == nil {
				return nil, nil, errors.Newf("the data lacks the problem %s", a.ItemID)
			}
			if solution, err = grader.Sanitize(ctx, byID[a.ItemID], reply); err != nil {
				return nil, nil, errors.Wrap(err, a.ItemID)
			}
		}
		code, raw = append(code, line{a.ItemID, solution}), append(raw, line{a.ItemID, reply})
	}
	if !hasRaw {
		raw = nil
	}
	return code, raw, nil
}

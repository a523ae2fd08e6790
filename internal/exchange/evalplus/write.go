package evalplus

import (
	"context"
	"encoding/json"
	"io"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/accuracy/humaneval"
	"gainsay/internal/base/badinput"
	"gainsay/internal/session/evaluation"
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

// Export returns a run's code, and its raw replies or nil if it has none. It calls problems and starts a sandbox only
// if some code has to be extracted from a reply.
func Export(ctx context.Context, r *evaluation.Run, problems func() (*humaneval.Set, error), unsandboxed bool) (code, raw Samples, err error) {
	extractor := extractor{problems: problems, unsandboxed: unsandboxed}
	defer extractor.close()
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
			if solution, err = extractor.solution(ctx, a.ItemID, reply); err != nil {
				return nil, nil, err
			}
		}
		code, raw = append(code, line{a.ItemID, solution}), append(raw, line{a.ItemID, reply})
	}
	if !hasRaw {
		raw = nil
	}
	return code, raw, nil
}

// extractor takes the code out of replies. It reads the problems and starts a sandbox on first use.
type extractor struct {
	problems    func() (*humaneval.Set, error)
	unsandboxed bool

	byID   map[string]*humaneval.Problem
	grader *humaneval.Grader
}

func (e *extractor) solution(ctx context.Context, id, reply string) (string, error) {
	if e.grader == nil {
		if err := e.start(ctx); err != nil {
			return "", err
		}
	}
	if e.byID[id] == nil {
		return "", errors.Newf("the data lacks the problem %s", id)
	}
	solution, err := e.grader.Sanitize(ctx, e.byID[id], reply)
	return solution, errors.Wrap(err, id)
}

func (e *extractor) start(ctx context.Context) error {
	set, err := e.problems()
	if err != nil {
		return err
	}
	e.byID = map[string]*humaneval.Problem{}
	for i, p := range set.Problems {
		e.byID[p.ID] = &set.Problems[i]
	}
	e.grader, err = humaneval.NewGrader(ctx, e.unsandboxed)
	return err
}

func (e *extractor) close() {
	if e.grader != nil {
		e.grader.Close()
	}
}

// Package selftest runs the scoring on replies whose grades are known beforehand. It
// uses the same code as a session does, from reading the data file to the sandbox.
package selftest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/accuracy/colibri"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/base/badinput"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/scorecard"
)

// Result lists the checks that ran.
type Result struct {
	OK     bool    `json:"ok"`
	Checks []Check `json:"checks"`
	// Skipped gives each task that this machine cannot grade, with the cause.
	Skipped []string `json:"skipped"`
}

// Check is one known answer.
type Check struct {
	Task string `json:"task"`
	Case string `json:"case"`
	Want string `json:"want"`
	Got  string `json:"got"`
}

// Run checks one task, or all of them if only is empty. When it checks all, it skips the code tasks if there is no sandbox.
func Run(ctx context.Context, only string, unsandboxed bool) (*Result, error) {
	return run(ctx, only, unsandboxed, task.Open)
}

type opener func(events.Accuracy, []byte) (task.Task, error)

func run(ctx context.Context, only string, unsandboxed bool, open opener) (*Result, error) {
	samples, err := task.Samples(only)
	if err != nil {
		return nil, err
	}
	if only == "" || only == colibriTask {
		samples = append(samples, colibriSamples()...)
	}
	dir, err := os.MkdirTemp("", "gainsay-selftest-")
	if err != nil {
		return nil, errors.Wrap(err, "making a folder for the known answers")
	}
	defer os.RemoveAll(dir)
	r := &Result{Checks: arithmetic(), Skipped: []string{}}
	for _, s := range samples {
		s.Spec.Unsandboxed = unsandboxed
		checks, err := grade(ctx, s, dir, open)
		switch {
		case only == "" && task.RunsCode(s.Spec.Task) && badinput.Is(err):
			r.Skipped = append(r.Skipped, s.Spec.Task+": "+err.Error())
		case err != nil:
			return nil, errors.Wrapf(err, "checking %s", s.Spec.Task)
		}
		r.Checks = append(r.Checks, checks...)
	}
	r.OK = !slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Got != c.Want })
	return r, nil
}

func grade(ctx context.Context, s task.Sample, dir string, open opener) (checks []Check, err error) {
	path := ""
	if s.Data != "" {
		path = filepath.Join(dir, "items.jsonl")
		if err := os.WriteFile(path, []byte(s.Data), 0o600); err != nil {
			return nil, err
		}
	}
	blob, err := task.Prepare(ctx, &s.Spec, path, 1, nil)
	if err != nil {
		return nil, err
	}
	t, err := open(s.Spec, blob)
	if err != nil {
		return nil, err
	}
	if closer, ok := t.(io.Closer); ok {
		defer closer.Close()
	}
	for _, c := range s.Cases(t.Question(0)) {
		got, _, _ := t.Grade(ctx, 0, c.Tries)
		checks = append(checks, Check{s.Spec.Task, c.Name, string(c.Want), string(got)})
	}
	return checks, ctx.Err()
}

// arithmetic checks the scores and the McNemar test against figures worked out from their definitions.
func arithmetic() []Check {
	const c, w = events.Correct, events.Wrong
	check := func(name, want string, got *float64) Check {
		return Check{"counting", name, want, fmt.Sprintf("%.6f", *cmp.Or(got, new(math.NaN())))}
	}
	card := scorecard.Sheet{c, c, c, w, events.Empty, events.Truncated}.Card()
	return []Check{
		check("score of 3 correct in 6", "0.500000", card.Score),
		check("score_answered leaves out silence", "0.750000", card.ScoreAnswered),
		check("no score while an answer is missing", "NaN", scorecard.Sheet{c, events.Missing}.Card().Score),
		check("pass@5 of 3 correct in 10", "0.916667", scorecard.Sheet{c, c, c, w, w, w, w, w, w, w}.PassAt(5, 1)),
		check("McNemar p of 1 against 9", "0.021484", new(stats.McNemar(1, 9))),
	}
}

// colibriSamples run lines in colibri's output format through our parser and grader.
// The scores are those that colibri's own evaluation harness uses in its self-test.
func colibriSamples() []task.Sample {
	const item = `{"ctx": "Pick:", "choices": [" four", " to", " eighteen"], "gold": 1}`
	known := colibriReply("-3.000000 1 0", "-2.000000 1 1", "-5.000000 1 0")
	broken := colibriReply("-inf 1 0", "-2.000000 1 1", "-5.000000 1 0")
	by := func(metric string, cases ...task.Case) task.Sample {
		return task.Sample{
			Spec: events.Accuracy{Task: colibriTask, Metric: &metric}, Data: item,
			Cases: func(task.Question) []task.Case { return cases },
		}
	}
	return []task.Sample{
		by("acc",
			task.Case{Name: "acc: colibri's known answer", Want: events.Correct, Tries: known},
			task.Case{Name: "colibri scores a choice as -inf", Want: events.Errored, Tries: broken}),
		by("acc_norm", task.Case{Name: "acc_norm: colibri's known answer", Want: events.Wrong, Tries: known}),
	}
}

// colibriTask is the one task that colibri can answer.
const colibriTask = "choice"

// colibriReply returns the reply that Gainsay would record if colibri printed those lines.
func colibriReply(lines ...string) []events.Reply {
	stdout := strings.Join(lines, "\n")
	return []events.Reply{colibri.Reply(colibri.Scores(events.Reply{Text: &stdout}))}
}

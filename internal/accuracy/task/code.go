package task

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"io"
	"slices"
	"sync"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/accuracy/humaneval"
	"gainsay/internal/base/ptr"
)

// codeTokens is EvalPlus's limit.
const codeTokens = 768

// Both addresses name a commit, since a tag of HumanEval+ has pointed at older data.
var codeData = map[humaneval.Suite]published{
	humaneval.Original: {
		"https://raw.githubusercontent.com/openai/human-eval/6d43fb980f9fee3c892a914eda09951f772ad10d/data/HumanEval.jsonl.gz",
		"b796127e635a67f93fb35c04f4cb03cf06f38c8072ee7cee8833d7bee06979ef", "humaneval/HumanEval.jsonl.gz",
	},
	humaneval.Plus: {
		"https://raw.githubusercontent.com/evalplus/humanevalplus_release/200defce9e3429d28ca215b6dd061c0f7f31c18b/HumanEvalPlus.jsonl.gz",
		"272720b90ac375502c8ed23cd791c2a93dfb22a911641a494da74a426c09f101", "humaneval/HumanEvalPlus.jsonl.gz",
	},
}

// CodeData returns the path of the published data of humaneval or humaneval+,
// and downloads it if need be.
func CodeData(ctx context.Context, suite humaneval.Suite, progress io.Writer) (string, error) {
	return codeData[suite].fetch(ctx, cmp.Or(progress, io.Discard))
}

func prepareCode(ctx context.Context, r request) ([]byte, error) {
	// Refuse now, and not after a model has spent an hour on the answers.
	grader, err := humaneval.NewGrader(ctx, r.spec.Unsandboxed)
	if err != nil {
		return nil, err
	}
	grader.Close()

	set, err := readCode(ctx, humaneval.Suite(r.spec.Task), r.path, r.limit, r.progress)
	if err != nil {
		return nil, err
	}
	var stored []byte
	seen := prompts{}
	for i, line := range slices.Collect(bytes.Lines(set.Stored)) {
		if p := set.Problems[i]; seen.repeats(p.Prompt, p.Canonical) {
			r.spec.Duplicates++
		} else {
			stored = append(stored, line...)
		}
	}
	r.spec.Items = len(set.Problems) - r.spec.Duplicates
	r.spec.MaxTokens = cmp.Or(r.spec.MaxTokens, codeTokens)
	return stored, nil
}

// readCode reads the problems at path, or the published ones where that is empty.
func readCode(ctx context.Context, suite humaneval.Suite, path string, limit int, progress io.Writer) (_ *humaneval.Set, err error) {
	if path == "" {
		if path, err = CodeData(ctx, suite, progress); err != nil {
			return nil, err
		}
	}
	return humaneval.Read(path, suite, limit)
}

// code is humaneval or humaneval+.
type code struct {
	suite       humaneval.Suite
	problems    []humaneval.Problem
	unsandboxed bool

	mu sync.Mutex
	// grader starts with the first grade, since a launcher only asks the questions.
	grader *humaneval.Grader
	// results caches each solution's result. The variants of a session mostly write the same code, and a solution near its
	// time limit must not pass for one variant and fail for another.
	results map[solutionKey]humaneval.Result
}

type solutionKey struct {
	problem  string
	solution [sha256.Size]byte
}

// maxResults bounds the memory of a scorer that runs for weeks.
const maxResults = 50_000

func openCode(spec events.Accuracy, blob []byte) (Task, error) {
	suite := humaneval.Suite(spec.Task)
	set, err := humaneval.Parse("the stored data", blob, suite, 0)
	if err != nil {
		return nil, err
	}
	if len(set.Problems) != spec.Items {
		return nil, errors.Newf("the task %s should have %d problems, but its data holds %d", suite, spec.Items, len(set.Problems))
	}
	return &code{suite: suite, problems: set.Problems, unsandboxed: spec.Unsandboxed, results: map[solutionKey]humaneval.Result{}}, nil
}

func (t *code) Len() int           { return len(t.problems) }
func (t *code) ID(item int) string { return t.problems[item].ID }

func (t *code) Question(item int) Question {
	return Question{Form: Chat, Prompt: t.problems[item].Question()}
}

func (t *code) Grade(ctx context.Context, item int, tries []events.Reply) (events.Status, string, map[string]bool) {
	r, status, detail := lastTry(tries)
	if status != "" {
		return status, detail, nil
	}
	return t.grade(ctx, item, r, nil)
}

// grade judges a reply that has text. It extracts the solution, unless it is given one.
func (t *code) grade(ctx context.Context, item int, r events.Reply, solution *string) (events.Status, string, map[string]bool) {
	result, err := t.check(ctx, &t.problems[item], ptr.Value(r.Text), solution)
	if err != nil {
		return events.Errored, err.Error(), nil
	}
	marks := map[string]bool{"base": result.Base == humaneval.Pass}
	if t.suite == humaneval.Plus {
		marks["plus"] = result.Passed()
	}
	status := outcome(r, result.Passed())
	if status == events.Wrong && r.FinishReason == nil && humaneval.UnclosedFence(ptr.Value(r.Text)) {
		status = events.Truncated
	}
	return status, result.Detail, marks
}

func (t *code) check(ctx context.Context, p *humaneval.Problem, reply string, solution *string) (humaneval.Result, error) {
	grader, err := t.start(ctx)
	if err != nil {
		return humaneval.Result{}, err
	}
	if solution == nil {
		solution = new(string)
		if *solution, err = grader.Sanitize(ctx, p, reply); err != nil {
			return humaneval.Result{}, err
		}
	}
	key := solutionKey{p.ID, sha256.Sum256([]byte(*solution))}
	t.mu.Lock()
	result, known := t.results[key]
	t.mu.Unlock()
	if known {
		return result, nil
	}
	if result, err = grader.Check(ctx, t.suite, p, *solution); err != nil {
		return result, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.results) < maxResults {
		t.results[key] = result
	}
	return result, nil
}

func (t *code) start(ctx context.Context) (_ *humaneval.Grader, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.grader == nil {
		t.grader, err = humaneval.NewGrader(ctx, t.unsandboxed)
	}
	return t.grader, err
}

// Close ends the sandbox, if one was started.
func (t *code) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.grader != nil {
		t.grader.Close()
		t.grader = nil
	}
	return nil
}

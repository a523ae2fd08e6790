package humaneval

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/accuracy/sandbox"
	"gainsay/internal/base/diskcache"
)

//go:embed runner.py
var runnerSource string

// The limits on one run of a solution. runner.py has those on each input.
const (
	memoryBytes = 4 << 30
	cpuLimit    = time.Minute
	wallLimit   = 10 * time.Minute
	detailBytes = 4 << 10
)

// Status is how a solution did on some tests, in EvalPlus's words.
type Status string

// The statuses.
const (
	Pass    Status = "pass"
	Fail    Status = "fail"
	Timeout Status = "timeout"
)

// Result is how a solution did.
type Result struct {
	// Base is for the base inputs, or for the check function under [Original].
	Base Status
	// Plus is empty under [Original], and after a Base that did not pass.
	Plus Status
	// Detail describes the first failure.
	Detail string
}

// Passed reports whether the solution passed every test of its suite.
func (r Result) Passed() bool { return r.Base == Pass && (r.Plus == Pass || r.Plus == "") }

// Grader checks solutions. It is safe for concurrent use.
type Grader struct {
	pool *sandbox.Pool
	// expected is the cache of the canonical solutions' outputs.
	expected string
}

// NewGrader starts a sandbox. Where there is none, it fails with a bad-input
// error and a hint, unless unsandboxed is set.
func NewGrader(ctx context.Context, unsandboxed bool) (*Grader, error) {
	return newGrader(ctx, sandbox.Config{Unsandboxed: unsandboxed, MemoryBytes: memoryBytes})
}

func newGrader(ctx context.Context, config sandbox.Config) (*Grader, error) {
	cache, err := diskcache.Dir()
	if err != nil {
		return nil, err
	}
	g := &Grader{expected: filepath.Join(cache, "expected")}
	if err := os.MkdirAll(g.expected, 0o755); err != nil {
		return nil, errors.Wrap(err, "making the cache of expected outputs")
	}
	config.Program, config.Show = runnerSource, []string{g.expected}
	if g.pool, err = sandbox.Open(ctx, config); err != nil {
		return nil, err
	}
	return g, nil
}

// Close ends the sandbox.
func (g *Grader) Close() { g.pool.Close() }

// call runs one of runner.py's commands.
func (g *Grader) call(ctx context.Context, resultBytes int, command string, arguments ...string) (sandbox.Outcome, error) {
	job := sandbox.Job{Parts: [][]byte{[]byte(command)}, CPU: cpuLimit, Wall: wallLimit, ResultBytes: resultBytes}
	for _, argument := range arguments {
		job.Parts = append(job.Parts, []byte(argument))
	}
	return g.pool.Run(ctx, job)
}

// mustReturn is like call, for commands that run none of the model's code. Any ending but a normal return is an error.
func (g *Grader) mustReturn(ctx context.Context, resultBytes int, command string, arguments ...string) ([]byte, error) {
	outcome, err := g.call(ctx, resultBytes, command, arguments...)
	if err == nil && outcome.Ending != sandbox.Returned {
		err = errors.Newf("it %s", ending(outcome))
	}
	return outcome.Result, err
}

// Sanitize returns the solution in a raw reply: the longest run of lines that
// parses as Python, cut down to its imports and what the entry point needs.
func (g *Grader) Sanitize(ctx context.Context, p *Problem, reply string) (string, error) {
	solutions, err := g.SanitizeAll(ctx, []Reply{{p, reply}})
	if err != nil {
		return "", err
	}
	return solutions[0], nil
}

// Reply is what a model wrote in answer to a problem.
type Reply struct {
	Problem *Problem
	Text    string
}

// SanitizeAll is [Grader.Sanitize] for several replies. They share one process and
// its limits, since none of them is run, so one that cannot be read fails them all.
func (g *Grader) SanitizeAll(ctx context.Context, replies []Reply) (solutions []string, err error) {
	const growth = 12 // a solution is at most twice its reply, and JSON escapes a byte with six
	arguments, size := make([]string, 0, 2*len(replies)), len("[]")
	for _, r := range replies {
		text := strings.ToValidUTF8(r.Text, "\uFFFD")
		arguments = append(arguments, text, r.Problem.EntryPoint)
		size += growth * (len(text) + 1)
	}
	encoded, err := g.mustReturn(ctx, size, "sanitize", arguments...)
	if err == nil {
		err = json.Unmarshal(encoded, &solutions)
	}
	return solutions, errors.Wrap(err, "extracting the code")
}

// Check runs a sanitised solution, which is a whole program. It stops at the first failure.
func (g *Grader) Check(ctx context.Context, suite Suite, p *Problem, solution string) (r Result, err error) {
	if suite == Original {
		r.Base, r.Detail, err = verdict(g.call(ctx, detailBytes, "original", solution, p.EntryPoint, p.Prompt, p.Test))
		return r, err
	}
	r.Base, r.Detail, err = g.compare(ctx, p, solution, "base", p.BaseInput)
	if err == nil && r.Base == Pass {
		r.Plus, r.Detail, err = g.compare(ctx, p, solution, "plus", p.PlusInput)
	}
	return r, err
}

func (g *Grader) compare(ctx context.Context, p *Problem, solution, name string, inputs []byte) (status Status, detail string, err error) {
	for range 2 {
		var expected string
		if expected, err = g.expectedOutputs(ctx, p, inputs); err != nil {
			return "", "", errors.Wrapf(err, "running the canonical solution of %s", p.ID)
		}
		status, detail, err = verdict(g.call(ctx, detailBytes, "compare",
			solution, p.EntryPoint, string(inputs), expected, strconv.FormatFloat(p.Tolerance, 'g', -1, 64)))
		if err == nil || ctx.Err() != nil {
			break
		}
		_ = os.Remove(expected) // it may be damaged, and is cheap to make again
	}
	if detail != "" {
		detail = name + ": " + detail
	}
	return status, detail, err
}

// verdict interprets the outcome of a job that ran a solution. Such a job returns "pass" or the reason for the failure.
func verdict(outcome sandbox.Outcome, err error) (Status, string, error) {
	if err != nil {
		return "", "", err
	}
	status, detail := Fail, ending(outcome)
	switch outcome.Ending {
	case sandbox.Returned:
		if detail = string(outcome.Result); detail == string(Pass) {
			return Pass, "", nil
		}
	case sandbox.TimedOut:
		status = Timeout
	}
	if outcome.Step >= 0 {
		detail = fmt.Sprintf("input %d: %s", outcome.Step, detail)
	}
	return status, detail, nil
}

func ending(outcome sandbox.Outcome) string {
	if outcome.Ending == sandbox.Died {
		return "ended early (" + outcome.Detail + ")"
	}
	return string(outcome.Ending)
}

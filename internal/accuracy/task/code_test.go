package task

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/accuracy/humaneval"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
)

const codeProblems = `{"task_id":"Made/0","prompt":"\ndef twice(x):\n    'Double x.'\n","entry_point":"twice","canonical_solution":"    return 2 * x","base_input":[[2]],"plus_input":[[3]],"atol":0}
{"task_id":"Made/1","prompt":"def f():\n","entry_point":"f","canonical_solution":"    return 1","base_input":[[]],"plus_input":[],"atol":0}
`

func needSandbox(t *testing.T) {
	t.Helper()
	testenv.Program(t, "python3")
	t.Setenv("GAINSAY_CACHE", t.TempDir())
	grader, err := humaneval.NewGrader(t.Context(), false)
	if err != nil {
		testenv.Missing(t, "a working sandbox ("+err.Error()+")")
	}
	grader.Close()
}

func openCodeTask(t *testing.T, suite humaneval.Suite, path string, limit int) Task {
	t.Helper()
	spec := events.Accuracy{Task: string(suite)}
	blob, err := Prepare(t.Context(), &spec, path, limit, nil)
	if err != nil {
		t.Fatal(err)
	}
	opened, err := Open(spec, blob)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.(io.Closer).Close() })
	return opened
}

func TestCodeIsDownloadedAskedAndGraded(t *testing.T) {
	needSandbox(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, codeProblems) }))
	defer server.Close()
	original := codeData[humaneval.Plus]
	defer func() { codeData[humaneval.Plus] = original }()
	codeData[humaneval.Plus] = published{server.URL, fmt.Sprintf("%x", sha256.Sum256([]byte(codeProblems))), "made.jsonl"}

	task := openCodeTask(t, humaneval.Plus, "", 1)
	switch q := task.Question(0); {
	case task.Len() != 1:
		t.Fatalf("got %d items, want 1", task.Len())
	case task.ID(0) != "Made/0":
		t.Fatalf("the id is %q, want Made/0", task.ID(0))
	case q.Form != Chat:
		t.Fatalf("the form is %v, want Chat", q.Form)
	case !strings.HasSuffix(q.Prompt, ":\n```python\ndef twice(x):\n    'Double x.'\n```"):
		t.Fatalf("the prompt %q does not end with the problem in a code block", q.Prompt)
	}
	const right, nearly, cut = "```python\ndef twice(x):\n    return x + x\n", "```python\ndef twice(x):\n    return x * x\n```", "```python\ndef twice(x):\n    return (x +"
	for _, c := range []struct {
		reply      string
		finish     *string
		want       events.Status
		base, plus bool
	}{
		{right + "```", new("stop"), events.Correct, true, true},
		{right, new("length"), events.Correct, true, true},
		{right, nil, events.Correct, true, true},
		{nearly, nil, events.Wrong, true, false},
		{cut, new("length"), events.Truncated, false, false},
		{cut, nil, events.Truncated, false, false},
		{cut, new("stop"), events.Wrong, false, false},
		{" \n", new("stop"), events.Empty, false, false},
	} {
		got, detail, marks := task.Grade(t.Context(), 0, []events.Reply{{Text: &c.reply, FinishReason: c.finish}})
		switch {
		case got != c.want:
			t.Errorf("%q: got %s (%s) %v, want %s", c.reply, got, detail, marks, c.want)
		case marks["base"] != c.base:
			t.Errorf("%q: base is %t, want %t", c.reply, marks["base"], c.base)
		case marks["plus"] != c.plus:
			t.Errorf("%q: plus is %t, want %t", c.reply, marks["plus"], c.plus)
		}
	}

	// The same code gets the same grade, even where running it twice would not give one.
	const clock = "import time\ndef twice(x):\n    return time.time_ns()"
	_, first, _ := task.Grade(t.Context(), 0, []events.Reply{{Text: new(clock)}})
	if _, second, _ := task.Grade(t.Context(), 0, []events.Reply{{Text: new("Here it's:\n" + clock)}}); first == "" || second != first {
		t.Errorf("got %q, then %q", first, second)
	}

	// A scorer without a sandbox must not blame the model.
	_ = task.(io.Closer).Close()
	t.Setenv("PATH", t.TempDir())
	if got, _, _ := task.Grade(t.Context(), 0, []events.Reply{{Text: new(right)}}); got != events.Errored {
		t.Errorf("without a sandbox: got %s", got)
	}
}

func TestCodeIsRefusedWithoutASandbox(t *testing.T) {
	python := testenv.Program(t, "python3")
	t.Setenv("GAINSAY_CACHE", t.TempDir())
	direct, err := exec.Command(python, "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GAINSAY_PYTHON", string(direct))
	t.Setenv("PATH", t.TempDir())
	path := filepath.Join(t.TempDir(), "made.jsonl")
	if err := os.WriteFile(path, []byte(codeProblems), 0o600); err != nil {
		t.Fatal(err)
	}
	spec := events.Accuracy{Task: "humaneval+"}
	switch _, err := Prepare(t.Context(), &spec, path, 0, nil); {
	case !badinput.Is(err):
		t.Errorf("want bad input, got %v", err)
	case !strings.Contains(errors.FlattenHints(err), "--no-sandbox"):
		t.Errorf("the hint %q lacks --no-sandbox", errors.FlattenHints(err))
	}
	spec.Unsandboxed = true
	if _, err := Prepare(t.Context(), &spec, path, 0, nil); err != nil || spec.Items != 2 || spec.MaxTokens != 768 {
		t.Errorf("when allowed: got %+v, %v", spec, err)
	}
}

func TestThePinnedHashesOfCodeDataAreRight(t *testing.T) {
	for suite, name := range codeFiles {
		data, err := os.ReadFile(testenv.SharedData(t, name))
		if got := fmt.Sprintf("%x", sha256.Sum256(data)); err != nil || got != codeData[suite].sha256 {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

var codeFiles = map[humaneval.Suite]string{
	humaneval.Original: "evals/humaneval/HumanEval.jsonl.gz",
	humaneval.Plus:     "evals/evalplus/HumanEvalPlus.jsonl.gz",
}

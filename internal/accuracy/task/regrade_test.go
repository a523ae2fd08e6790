package task

import (
	"os"
	"path/filepath"
	"testing"

	"gainsay/events"
)

func TestRegradingGivesEachAnswerItsOwnGradeAndStartsWithTheSlowProblem(t *testing.T) {
	needSandbox(t)
	const slow = `{"task_id":"Made/2","prompt":"import time\ndef wait():\n","entry_point":"wait","base_input":[[]],"plus_input":[[]],` +
		`"canonical_solution":"    while time.process_time() < 0.1: pass\n    return 1"}`
	path := filepath.Join(t.TempDir(), "made.jsonl")
	if err := os.WriteFile(path, []byte(codeProblems+slow), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := NewRegrader(t.Context(), path, false, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()

	const clock = "import time\ndef twice(x):\n    return time.time_ns()"
	cases := []struct {
		text *string
		want events.Status
	}{
		{new(clock), events.Wrong},
		{new("def f():\n    return len('é\\\\') - 1"), events.Correct},
		{new(" "), events.Empty},
		{new("Once more:\n```python\n" + clock + "\n```"), events.Wrong},
		{nil, events.Missing},
		{new("def wait():\n    return 1"), events.Correct},
		{new("def twice(x):\n    return x + x"), events.Correct},
		{new("```python\ndef f():\n    return (1 +"), events.Truncated},
		{new("def wait():\n    return 2"), events.Wrong},
	}
	var answers []events.GradedAnswer
	for _, c := range cases {
		answers = append(answers, events.GradedAnswer{Status: events.Missing, Text: c.text})
	}
	if err := r.Grade(t.Context(), answers); err != nil {
		t.Fatal(err)
	}
	for q, a := range answers {
		if a.Status != cases[q].want {
			t.Errorf("answer %d is %s (%s), want %s", q, a.Status, a.Detail, cases[q].want)
		}
	}
	if first, again := answers[0].Detail, answers[3].Detail; first != again {
		t.Errorf("one solution ran twice: %q and %q", first, again)
	}

	work := []pending{{item: 0}, {item: 1}, {item: 2}}
	r.slowestFirst(work)
	if work[0].item != 2 {
		t.Errorf("the order is %+v", work)
	}
}

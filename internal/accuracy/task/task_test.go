package task

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"

	"gainsay/events"
	"gainsay/internal/base/badinput"
)

func dataFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func opened(t *testing.T, spec events.Accuracy, path string, limit int) (Task, events.Accuracy) {
	t.Helper()
	blob, err := Prepare(t.Context(), &spec, path, limit, nil)
	if err != nil {
		t.Fatalf("%+v", err)
	}
	task, err := Open(spec, blob)
	if err != nil {
		t.Fatalf("%+v", err)
	}
	return task, spec
}

func saying(text, finish string) []events.Reply {
	return []events.Reply{{Text: &text, FinishReason: &finish}}
}

func graded(t *testing.T, task Task, item int, tries []events.Reply) events.Status {
	status, _, _ := task.Grade(t.Context(), item, tries)
	return status
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s, -want +got:\n%s", what, diff)
	}
}

func TestBadInputIsRefusedWithItsCauseAndAHint(t *testing.T) {
	type spec = events.Accuracy
	const pair = `{"prompt":"p","answer":"a"}`
	for _, c := range []struct {
		spec       spec
		data, want string
	}{
		{spec{Task: "mmlu"}, "", `no task "mmlu"`},
		{spec{Task: "recall"}, pair, "makes its own items"},
		{spec{Task: "recall", Keys: new(0)}, "", "keys is 0"},
		{spec{Task: "recall", ContextTokens: new(-1)}, "", "context_tokens is -1"},
		{spec{Task: "recall", Keys: new(500), ContextTokens: new(1000)}, "", "500 keys take about"},
		{spec{Task: "recall", Extract: new("x")}, "", "no setting extract"},
		{spec{Task: "recall", MaxTokens: -1}, "", "negative"},
		{spec{Task: "recall", Repeats: 1 << 60}, "", "a sitting can hold"},
		{spec{Task: "qa"}, "", "needs a data file"},
		{spec{Task: "qa", Extract: new("(?=x)")}, pair, "extract"},
		{spec{Task: "qa"}, "id,prompt,answer\na,p,1\nb,q,2\n a ,r,3\n", `:4: the id "a" is a duplicate of the one on line 2`},
		{spec{Task: "qa"}, pair + "\n" + `{"prompt":"p","answer":" "}`, ":2: the answer is empty"},
		{spec{Task: "qa"}, `{"prompt":"","answer":"a"}`, ":1: the prompt is empty"},
		{spec{Task: "qa"}, `{"prompt":"p","answer":["a","b"]}` + "\n" + `{"prompt":"p"}`, ":2:"},
		{spec{Task: "gsm8k", Extract: new("loose")}, pair, `cannot be "loose"`},
		{spec{Task: "gsm8k"}, `{"question":"q","answer":"Two and two make four"}`, ":1: the answer does not end in a number"},
		{spec{Task: "choice"}, "", "needs a data file"},
		{spec{Task: "choice", Metric: new("f1")}, pair, `cannot be "f1"`},
		{spec{Task: "choice"}, pair, ":1: the row has neither"},
		{spec{Task: "choice"}, `{"ctx":"c","choices":[" a"," b"],"gold":2}`, `gold is "2"`},
		{spec{Task: "choice"}, `{"ctx":"c","choices":[" a"," b"]}`, `gold is ""`},
		{spec{Task: "choice"}, `{"ctx":"c","choices":[" a"],"gold":0}`, "at least 2 choices"},
		{spec{Task: "choice"}, `{"ctx":"c","choices":[" a"," "],"gold":0}`, "choice 1, counting from 0, is empty"},
		{spec{Task: "choice"}, `{"question":"q","choices":{"text":["a","b"],"label":["A","B"]},"answerKey":"C"}`, `answerKey is "C"`},
	} {
		t.Run(c.want, func(t *testing.T) {
			path := ""
			if c.data != "" {
				path = dataFile(t, c.data)
			}
			_, err := Prepare(t.Context(), &c.spec, path, 1, nil)
			switch {
			case !badinput.Is(err):
				t.Errorf("want bad input, got %v", err)
			case !strings.Contains(err.Error(), c.want):
				t.Errorf("got %v, want %q", err, c.want)
			case errors.FlattenHints(err) == "":
				t.Errorf("the error has no hint: %v", err)
			}
		})
	}
}

func TestAnEmptyOrFailedReplyIsNeverGradedWrong(t *testing.T) {
	data := dataFile(t, `{"prompt":"p","question":"q","answer":"#### 7","ctx":"c","choices":[" a"," b"],"gold":0}`)
	for name, path := range map[string]string{"recall": "", "qa": data, "gsm8k": data, "choice": data} {
		task, _ := opened(t, events.Accuracy{Task: name}, path, 1)
		for what, c := range map[string]struct {
			tries []events.Reply
			want  events.Status
		}{
			"null":           {[]events.Reply{{}}, events.Empty},
			"blank":          {saying(" \n", "stop"), events.Empty},
			"only reasoning": {[]events.Reply{{Reasoning: new("Hmm"), FinishReason: new("stop")}}, events.Empty},
			"long reasoning": {[]events.Reply{{Reasoning: new("Hmm"), FinishReason: new("length")}}, events.Truncated},
			"hidden tokens":  {[]events.Reply{{OutputTokens: new(9), FinishReason: new("length")}}, events.Truncated},
			"error":          {[]events.Reply{{}, {Text: new("1"), Error: new("HTTP 500")}}, events.Errored},
			"no try":         {nil, events.Errored},
		} {
			expect(t, name+" "+what, graded(t, task, 0, c.tries), c.want)
		}
	}
}

func TestAnAnswerToAnotherItemIsErrored(t *testing.T) {
	task, _ := opened(t, events.Accuracy{Task: "qa"}, dataFile(t, "id,prompt,answer\na,p,1\nb,q,2\n"), 0)
	for _, c := range []struct {
		question int
		id       string
		want     events.Status
	}{{3, "b", events.Correct}, {3, "a", events.Errored}, {-1, "b", events.Errored}} {
		g, err := GradeAnswer(t.Context(), task, events.Ref{}, &events.ItemAnswered{Question: c.question, ItemID: c.id, Tries: saying("2", "stop")})
		if err != nil || g.Status != c.want {
			t.Errorf("%+v: got %s, %v", c, g.Status, err)
		}
	}
}

func TestOpenRefusesDataThatDoesNotMatchItsSpec(t *testing.T) {
	if _, err := Open(events.Accuracy{Task: "qa", Items: 2}, []byte(`{"id":"0","prompt":"p","answer":"a"}`)); err == nil {
		t.Error("one item passed for two")
	}
}

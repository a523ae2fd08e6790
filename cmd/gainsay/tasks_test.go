package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"gainsay/internal/accuracy/task"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/plan"
)

func TestEachTaskStopsAFasterVariantThatAnswersWrongly(t *testing.T) {
	t.Parallel()
	const items = 12
	code := "```python\ndef f():\n    return %[1]d\n```"
	for name, c := range map[string]struct{ row, answer string }{
		"gsm8k":  {`{"question": "What is %[1]d plus nothing?", "answer": "#### %[1]d"}`, "#### %[1]d"},
		"choice": {`{"ctx": "Question: Which is %[1]d?\nAnswer:", "choices": [" none", " %[1]d"], "gold": 1}`, " %[1]d"},
		"humaneval": {`{"task_id": "T/%[1]d", "prompt": "def f():\n    \"\"\"Return %[1]d.\"\"\"\n", "entry_point": "f",` +
			` "canonical_solution": "    return %[1]d\n", "test": "def check(candidate):\n    assert candidate() == %[1]d\n"}`, code},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "humaneval" {
				testenv.Program(t, "python3")
			}
			u := newUser(t)
			u.env = append(u.env, "GAINSAY_CACHE="+t.TempDir())
			var data, answers strings.Builder
			for i := range items {
				fmt.Fprintf(&data, c.row+"\n", 11+i)
			}
			u.write("data.jsonl", data.String())
			u.simPlan("--answers answers.jsonl", "accuracy: {task: "+name+", data: data.jsonl, max_drop_pct: 20, when: always}\n"+
				"variants: [{name: wrong, extra_args: --speed 2 --wrong 1}]")

			// The simulator is told the right reply to each prompt that the task will send.
			resolved := testenv.Must(plan.Load(t.Context(), u.path("plan.yaml"), plan.Options{Environ: os.Environ(), Unsandboxed: true}))
			questions := testenv.Must(task.Open(*resolved.Plan.Accuracy, resolved.Blobs[0]))
			if closer, ok := questions.(io.Closer); ok {
				defer closer.Close()
			}
			for i := range items {
				fmt.Fprintf(&answers, "{\"prompt\": %s, \"answer\": %s}\n",
					testenv.Must(json.Marshal(questions.Question(i).Prompt)), testenv.Must(json.Marshal(fmt.Sprintf(c.answer, 11+i))))
			}
			u.write("answers.jsonl", answers.String())

			s := u.session(0, "run", "plan.yaml", "--no-sandbox")
			u.wantVerdicts(s, "wrong REVERT accuracy_drop")
			testenv.Equal(t, "the baseline's correct answers", s.Baseline.Accuracy.Correct, items)
			testenv.Equal(t, "the variant's wrong answers", s.Verdicts[0].Accuracy.Wrong, items)
		})
	}
}

package selftest

import (
	"regexp"

	"gainsay/events"
	"gainsay/internal/task"
)

// suite is one item of a task, and replies to it.
type suite struct {
	spec     events.Accuracy
	data     string
	runsCode bool
	cases    func(task.Question) []known
}

type known struct {
	name  string
	want  events.Status
	tries []events.Reply
}

func says(texts ...string) (tries []events.Reply) {
	for _, text := range texts {
		tries = append(tries, events.Reply{Text: &text, FinishReason: new("stop")})
	}
	return tries
}

func cutOff(text string) []events.Reply {
	return []events.Reply{{Text: &text, FinishReason: new("length")}}
}

func scores(logProbs ...float64) []events.Reply { return []events.Reply{{LogProbs: logProbs}} }

func fixed(cases ...known) func(task.Question) []known {
	return func(task.Question) []known { return cases }
}

// silences are graded alike by every task.
var silences = []known{
	{"an empty reply", events.Empty, says("", " ", "\n")},
	{"a server error", events.Errored, []events.Reply{{Error: new("HTTP 500")}}},
}

const (
	choiceItem = `{"ctx": "Pick:", "choices": [" four", " to", " eighteen"], "gold": 1}`
	gsm8kItem  = `{"question": "What is 617 doubled?", "answer": "617*2 = 1234\n#### 1,234"}`
	codeItem   = `{"task_id": "Known/0", "prompt": "def size(n):\n    'The distance from 0.'\n", "entry_point": "size", "canonical_solution": "    return abs(n)\n",` +
		` "test": "def check(f):\n    assert f(2) == 2\n", "base_input": [[2]], "plus_input": [[-2]], "atol": 0}`
)

func code(body string) []events.Reply {
	return says("Here it is:\n```python\ndef size(n):\n    " + body + "\n```\nDone.")
}

func codeCases(baseOnly events.Status) func(task.Question) []known {
	return fixed(
		known{"a right solution", events.Correct, code("return abs(n)")},
		known{"a wrong solution", events.Wrong, code("return 0")},
		known{"a solution that passes only the base tests", baseOnly, code("return n")},
		known{"a solution that exits early with status 0", events.Wrong, code("return __import__('os')._exit(0)")},
		known{"a reply cut off inside its code", events.Truncated, cutOff("```python\ndef size(n):\n    return (")},
	)
}

var suites = []suite{
	{spec: events.Accuracy{Task: "recall", Seed: 1, Keys: new(1)}, cases: func(q task.Question) []known {
		number := regexp.MustCompile(`\d+`).FindString(q.Prompt)
		return []known{{"the number in the context", events.Correct, says(" " + number)}, {"another number", events.Wrong, says(" 7" + number)}}
	}},
	{spec: events.Accuracy{Task: "qa"}, data: `{"prompt": "The capital of France?", "answer": "Paris"}`, cases: fixed(
		known{"the answer in another case", events.Correct, says(" PARIS\n")},
		known{"another answer", events.Wrong, says("Lyon")},
		known{"empty, then right", events.Correct, says("", "Paris")},
		known{"a reply that was cut off", events.Truncated, cutOff("The capital is")},
	)},
	{spec: events.Accuracy{Task: "gsm8k"}, data: gsm8kItem, cases: fixed(
		known{"strict: a marked answer", events.Correct, says("#### 1234\nCheck: 2 steps")},
		known{"strict: an unmarked answer", events.Wrong, says("It is $1,234.")},
	)},
	{spec: events.Accuracy{Task: "gsm8k", Extract: new("flexible")}, data: gsm8kItem, cases: fixed(
		known{"flexible: an unmarked answer", events.Correct, says("It is $1,234.")},
		known{"flexible: a later number", events.Wrong, says("#### 1234\nCheck: 2 steps")},
	)},
	{spec: events.Accuracy{Task: "choice"}, data: choiceItem, cases: fixed(
		known{"acc: the likeliest choice", events.Correct, scores(-3, -2, -5)},
		known{"acc: a tie goes to the first", events.Wrong, scores(-2, -2, -5)},
		known{"acc: colibri's known answer", events.Correct, colibriPrints(colibriKnown...)},
		known{"colibri scores a choice as -inf", events.Errored, colibriPrints("-inf 1 0", "-2.000000 1 1", "-5.000000 1 0")},
		known{"scores that are all zero", events.Errored, scores(0, 0, 0)},
	)},
	{spec: events.Accuracy{Task: "choice", Metric: new("acc_norm")}, data: choiceItem, cases: fixed(
		known{"acc_norm: a longer choice wins by the character", events.Wrong, scores(-3, -2, -5)},
		known{"acc_norm: colibri's known answer", events.Wrong, colibriPrints(colibriKnown...)},
		known{"acc_norm: the likeliest by the character", events.Correct, scores(-3, -1, -5)},
	)},
	{spec: events.Accuracy{Task: "humaneval"}, data: codeItem, runsCode: true, cases: codeCases(events.Correct)},
	{spec: events.Accuracy{Task: "humaneval+"}, data: codeItem, runsCode: true, cases: codeCases(events.Wrong)},
}

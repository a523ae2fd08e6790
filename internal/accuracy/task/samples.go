package task

import (
	"regexp"
	"slices"

	"gainsay/events"
)

// Sample is one item of a task, with replies to it whose grades are known beforehand.
type Sample struct {
	Spec events.Accuracy
	// Data is the content of the item's file, and is empty for a task that makes its own.
	Data  string
	Cases func(Question) []Case
}

// Case is a reply, and the grade that it must get.
type Case struct {
	Name  string
	Want  events.Status
	Tries []events.Reply
}

// Samples returns the self-test samples of a task, or of every task for the empty name.
func Samples(name string) ([]Sample, error) {
	chosen := kinds
	if name != "" {
		k, err := kindOf(name)
		if err != nil {
			return nil, err
		}
		chosen = []kind{k}
	}
	var all []Sample
	for _, k := range chosen {
		for _, s := range k.samples {
			s.Spec.Task = k.name
			all = append(all, Sample{s.Spec, s.Data, func(q Question) []Case { return slices.Concat(s.Cases(q), unansweredCases) }})
		}
	}
	return all, nil
}

// unansweredCases get the same grade in every task.
var unansweredCases = []Case{
	{"an empty reply", events.Empty, replies("", " ", "\n")},
	{"a server error", events.Errored, []events.Reply{{Error: new("HTTP 500")}}},
}

func fixed(cases ...Case) func(Question) []Case { return func(Question) []Case { return cases } }

// replies makes one try of each text.
func replies(texts ...string) (tries []events.Reply) {
	for _, text := range texts {
		tries = append(tries, events.Reply{Text: &text, FinishReason: new("stop")})
	}
	return tries
}

func truncatedReply(text string) []events.Reply {
	return []events.Reply{{Text: &text, FinishReason: new("length")}}
}

func scoring(logProbs ...float64) []events.Reply { return []events.Reply{{LogProbs: logProbs}} }

var recallSamples = []Sample{{Spec: events.Accuracy{Seed: 1, Keys: new(1)}, Cases: func(q Question) []Case {
	number := regexp.MustCompile(`\d+`).FindString(q.Prompt)
	return []Case{
		{"the number in the context", events.Correct, replies(" " + number)},
		{"another number", events.Wrong, replies(" 7" + number)},
	}
}}}

var qaSamples = []Sample{{Data: `{"prompt": "The capital of France?", "answer": "Paris"}`, Cases: fixed(
	Case{"the answer in another case", events.Correct, replies(" PARIS\n")},
	Case{"another answer", events.Wrong, replies("Lyon")},
	Case{"empty, then right", events.Correct, replies("", "Paris")},
	Case{"a reply that was cut off", events.Truncated, truncatedReply("The capital is")},
)}}

const gsm8kItem = `{"question": "What is 617 doubled?", "answer": "617*2 = 1234\n#### 1,234"}`

var gsm8kSamples = []Sample{
	{Data: gsm8kItem, Cases: fixed(
		Case{"strict: a marked answer", events.Correct, replies("#### 1234\nCheck: 2 steps")},
		Case{"strict: an unmarked answer", events.Wrong, replies("It is $1,234.")},
	)},
	{Spec: events.Accuracy{Extract: new("flexible")}, Data: gsm8kItem, Cases: fixed(
		Case{"flexible: an unmarked answer", events.Correct, replies("It is $1,234.")},
		Case{"flexible: a later number", events.Wrong, replies("#### 1234\nCheck: 2 steps")},
	)},
}

const choiceItem = `{"ctx": "Pick:", "choices": [" four", " to", " eighteen"], "gold": 1}`

var choiceSamples = []Sample{
	{Data: choiceItem, Cases: fixed(
		Case{"acc: the likeliest choice", events.Correct, scoring(-3, -2, -5)},
		Case{"acc: a tie goes to the first", events.Wrong, scoring(-2, -2, -5)},
		Case{"scores that are all zero", events.Errored, scoring(0, 0, 0)},
	)},
	{Spec: events.Accuracy{Metric: new("acc_norm")}, Data: choiceItem, Cases: fixed(
		Case{"acc_norm: a longer choice wins by the character", events.Wrong, scoring(-3, -2, -5)},
		Case{"acc_norm: the likeliest by the character", events.Correct, scoring(-3, -1, -5)},
	)},
}

const codeItem = `{"task_id": "Known/0", "prompt": "def size(n):\n    'The distance from 0.'\n", "entry_point": "size",` +
	` "canonical_solution": "    return abs(n)\n", "test": "def check(f):\n    assert f(2) == 2\n",` +
	` "base_input": [[2]], "plus_input": [[-2]], "atol": 0}`

// codeSamples takes the grade of a solution that passes only the base tests.
func codeSamples(baseOnly events.Status) []Sample {
	writes := func(body string) []events.Reply {
		return replies("Here it is:\n```python\ndef size(n):\n    " + body + "\n```\nDone.")
	}
	return []Sample{{Data: codeItem, Cases: fixed(
		Case{"a right solution", events.Correct, writes("return abs(n)")},
		Case{"a wrong solution", events.Wrong, writes("return 0")},
		Case{"a solution that passes only the base tests", baseOnly, writes("return n")},
		Case{"a solution that exits early with status 0", events.Wrong, writes("return __import__('os')._exit(0)")},
		Case{"a reply cut off inside its code", events.Truncated, truncatedReply("```python\ndef size(n):\n    return (")},
	)}}
}

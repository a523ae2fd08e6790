package selftest

import (
	"strings"

	"gainsay/events"
	"gainsay/internal/accuracy/colibri"
	"gainsay/internal/accuracy/task"
)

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

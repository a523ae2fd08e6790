package selftest

import (
	"strings"

	"gainsay/events"
	"gainsay/internal/accuracy/colibri"
	"gainsay/internal/accuracy/task"
)

// colibriSamples pass the engine's own lines through its grammar. The known answer
// is that of the question which colibri's harness scores as its self-test.
func colibriSamples() []task.Sample {
	const item = `{"ctx": "Pick:", "choices": [" four", " to", " eighteen"], "gold": 1}`
	known := colibriPrints("-3.000000 1 0", "-2.000000 1 1", "-5.000000 1 0")
	broken := colibriPrints("-inf 1 0", "-2.000000 1 1", "-5.000000 1 0")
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

// colibriPrints returns the reply that those lines of stdout make.
func colibriPrints(lines ...string) []events.Reply {
	stdout := strings.Join(lines, "\n")
	return []events.Reply{colibri.Reply(colibri.Scores(events.Reply{Text: &stdout}))}
}

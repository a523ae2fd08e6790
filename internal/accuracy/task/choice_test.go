package task

import (
	"math"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
)

func TestEachChoiceFormatGivesTheSameItem(t *testing.T) {
	hashes := map[string]bool{}
	for _, row := range []string{
		`{"question":{"stem":"Sky?","choices":[{"text":"red","label":"1"},{"text":"blue","label":"2"}]},"answerKey":"2"}`,
		`{"question":"Sky?","choices":{"text":["red","blue"],"label":["A","B"]},"answerKey":"B"}`,
		`{"ctx":"Question: Sky?\nAnswer:","choices":[" red"," blue"],"gold":1}`,
	} {
		task, spec := opened(t, events.Accuracy{Task: "choice"}, dataFile(t, row), 0)
		expect(t, row, task.Question(0), Question{Form: Likelihood, Prompt: "Question: Sky?\nAnswer:", Continuations: []string{" red", " blue"}})
		hashes[spec.Data.SHA256] = true
	}
	expect(t, "distinct hashes", len(hashes), 1)
}

func TestTrailingSpaceMovesToTheContinuations(t *testing.T) {
	task, _ := opened(t, events.Accuracy{Task: "choice"}, dataFile(t, `{"ctx":"Sky: ","choices":["red","blue"],"gold":1}`), 0)
	expect(t, "question", task.Question(0), Question{Form: Likelihood, Prompt: "Sky:", Continuations: []string{" red", " blue"}})
}

func TestChoiceMetrics(t *testing.T) {
	path := dataFile(t, `{"ctx":"c","choices":[" é"," long"],"gold":1}`)
	plain, _ := opened(t, events.Accuracy{Task: "choice"}, path, 0)
	normalised, _ := opened(t, events.Accuracy{Task: "choice", Metric: new("acc_norm")}, path, 0)

	// Counting the space, or bytes, would pick the first choice under both metrics.
	status, _, marks := plain.Grade(t.Context(), 0, scoring(-1, -3.9))
	expect(t, "acc", status, events.Wrong)
	expect(t, "marks", marks, map[string]bool{"acc": false, "acc_norm": true})
	expect(t, "acc_norm", graded(t, normalised, 0, scoring(-1, -3.9)), events.Correct)
	expect(t, "a tie", graded(t, plain, 0, scoring(-2, -2)), events.Wrong)
	expect(t, "a certain choice", graded(t, plain, 0, scoring(-30, 0)), events.Correct)

	for name, tries := range map[string][]events.Reply{
		"zeros": scoring(0, 0), "one score": scoring(-1), "positive": scoring(-1, 0.9),
		"nan": scoring(math.NaN(), -1), "inf": scoring(math.Inf(-1), -1), "text": saying("long", "stop"),
	} {
		expect(t, name, graded(t, plain, 0, tries), events.Errored)
	}
}

func TestARCEasyReadsTheSameInBothFormats(t *testing.T) {
	own, spec := opened(t, events.Accuracy{Task: "choice"}, testenv.SharedData(t, "evals/arc/ARC-Easy-Dev.jsonl"), 0)
	plain, _ := opened(t, events.Accuracy{Task: "choice"}, testenv.SharedData(t, "evals/arc/arc_easy.jsonl"), 0)
	expect(t, "items", spec.Items, 570)
	expect(t, "chance", math.Round(spec.Chance*1000), 250)
	right := 0
	for item := range own.Len() {
		q := own.Question(item)
		expect(t, own.ID(item), plain.Question(item), q)
		alwaysFirst := scoring([]float64{-1, -2, -3, -4, -5}[:len(q.Continuations)]...)
		if graded(t, own, item, alwaysFirst) == events.Correct && graded(t, plain, item, alwaysFirst) == events.Correct {
			right++
		}
	}
	expect(t, "items whose first choice is right", right, 158)
}

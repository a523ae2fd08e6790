package task

import (
	"bytes"
	"testing"

	"gainsay/events"
	"gainsay/internal/accuracy/humaneval"
	"gainsay/internal/base/badinput"
)

func FuzzAFileCanBeAskedOrIsBadInput(f *testing.F) {
	names := []string{"qa", "gsm8k", "choice"}
	f.Add(uint8(0), "id;Prompt;Answer\na;Code?;007\n;Capital?; Zürich \n")
	f.Add(uint8(1), `{"question": "How many?", "answer": "So\n#### 1,200"}`)
	f.Add(uint8(2), `{"ctx": "Sky:", "choices": [" red", " blue"], "gold": 1}`)
	f.Add(uint8(2), `{"question": {"stem": "Sky?", "choices": [{"text": "red", "label": "A"}, {"text": "blue", "label": "B"}]}, "answerKey": "B"}`)
	f.Fuzz(func(t *testing.T, name uint8, text string) {
		spec := events.Accuracy{Task: names[int(name)%len(names)]}
		blob, err := Prepare(t.Context(), &spec, dataFile(t, text), 0, nil)
		if badinput.Is(err) {
			return
		}
		task, errOpen := Open(spec, blob)
		all, errItems := decodeItems(spec, blob)
		if err != nil || errOpen != nil || errItems != nil {
			t.Fatal(err, errOpen, errItems)
		}
		seen := map[string]bool{}
		for i, it := range all {
			switch {
			case seen[task.ID(i)]:
				t.Fatalf("item %d repeats the id %q", i, task.ID(i))
			case task.Question(i).Prompt == "":
				t.Fatalf("item %d has no prompt: %+v", i, it)
			}
			seen[task.ID(i)] = true
			right := saying(it.Answer, "stop")
			switch spec.Task {
			case "gsm8k":
				right = saying("#### "+it.Answer, "stop")
			case "choice":
				right[0].LogProbs = make([]float64, len(it.Choices))
				for choice := range it.Choices {
					right[0].LogProbs[choice] = -1e9
				}
				right[0].LogProbs[it.Gold] = -0.001
			}
			if status := graded(t, task, i, right); status != events.Correct {
				t.Fatalf("the right answer to %+v is %s", it, status)
			}
		}
	})
}

func FuzzStoredProblemsReadBack(f *testing.F) {
	f.Add([]byte(codeProblems))
	f.Fuzz(func(t *testing.T, text []byte) {
		set, err := humaneval.Parse("f", text, humaneval.Plus, 0)
		if badinput.Is(err) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		again, err := humaneval.Parse("f", set.Stored, humaneval.Plus, 0)
		if err != nil || !bytes.Equal(again.Stored, set.Stored) || len(again.Problems) != len(set.Problems) {
			t.Errorf("%q gives %v", set.Stored, err)
		}
	})
}

package sessions

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/storetest"
)

func TestReadingGradesWhatTheScorerMissedButRunsNoCode(t *testing.T) {
	log := storetest.Open(t).Log()
	for _, c := range []struct {
		task, data               string
		correct, empty, ungraded int
	}{
		{"qa", `{"id": "x", "prompt": "?", "answer": "def f(): return 1"}`, 1, 1, 0},
		{"humaneval", `{"task_id": "x", "prompt": "#", "entry_point": "f", "test": "def check(f): pass"}`, 0, 1, 1},
	} {
		data := events.Blob{SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(c.data))), Bytes: int64(len(c.data))}
		id, err := Start(t.Context(), log, events.Plan{Accuracy: &events.Accuracy{Task: c.task, Data: &data, Items: 1, Repeats: 3}}, [][]byte{[]byte(c.data)})
		if err != nil {
			t.Fatal(err)
		}
		request := &events.TrialRequested{Attempt: "a", Purpose: events.ForBaseline, Trials: []events.Trial{{Side: events.Anchor, Questions: &events.Questions{}}}}
		if _, err := log.Append(t.Context(), events.Decisions(id), nil, events.Draft{Data: request}); err != nil {
			t.Fatal(err)
		}
		var answers []events.Draft
		for q, text := range []string{"def f(): return 1", ""} {
			answers = append(answers, events.Draft{Data: &events.ItemAnswered{Question: q, ItemID: "x", Tries: []events.Reply{{Text: &text}}}})
		}
		if _, err := log.Append(t.Context(), events.Attempt(id, "a"), nil, answers...); err != nil {
			t.Fatal(err)
		}
		view, err := Read(t.Context(), log, id)
		if err != nil {
			t.Fatal(err)
		}
		doc := view.Session()
		type counts struct{ Correct, Empty, Missing, Ungraded int }
		card := doc.Baseline.Accuracy
		if got, want := (counts{card.Correct, card.Empty, card.Missing, doc.Evaluation.Ungraded}), (counts{c.correct, c.empty, 1 + c.ungraded, c.ungraded}); got != want {
			t.Errorf("%s: got %+v, want %+v", c.task, got, want)
		}
	}
}

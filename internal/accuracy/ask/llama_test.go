//go:build e2e

package ask

import (
	"math"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/llamatest"
	"gainsay/internal/dev/testenv"
	"gainsay/projections/scorecard"
)

func TestRealOnLlamaServer(t *testing.T) {
	target := llamatest.Start(t, llamatest.F16, "-c", "2048")

	t.Run("forced tokens give the likelihoods that transformers computes", func(t *testing.T) {
		// Each token of the two symbols is part of a character.
		e := newExam(t, events.Accuracy{Task: "choice"}, `{"ctx":"It is 5","choices":[" ℃ 🦒"," degrees"],"gold":1}`, 0, nil)
		e.Target = target
		testenv.Check(t, Run(t.Context(), e.Config))
		got := e.answers[0].Tries[0].LogProbs
		// The reference is the same weights in float32.
		if len(got) != 2 || math.Abs(got[0]+36.858) > 0.1 || math.Abs(got[1]+5.895) > 0.1 {
			t.Errorf("got %s", encoded(e.answers))
		}
	})
	t.Run("a very small model can do recall with three keys", func(t *testing.T) {
		e := newExam(t, events.Accuracy{Task: "recall", Keys: new(3), Seed: 1, Concurrency: 4}, "", 24, nil)
		e.Target = target
		testenv.Check(t, Run(t.Context(), e.Config))
		if card := scorecard.Sheet(e.statuses(t)).Card(); card.Correct < 14 || card.Correct+card.Wrong != 24 {
			t.Errorf("got %s, where guessing gets 8 right", encoded(card))
		}
	})
}

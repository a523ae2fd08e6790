//go:build e2e

package ask

import (
	"fmt"
	"math"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/openai"
	"gainsay/internal/proc"
	"gainsay/internal/provision"
	"gainsay/internal/testenv"
	"gainsay/projections/scorecard"
)

func TestRealOnLlamaServer(t *testing.T) {
	program := testenv.Program(t, "llama-server")
	models, err := provision.Model(t.Context(), nil)
	if err != nil {
		testenv.Missing(t, fmt.Sprintf("the model (%v)", err))
	}
	port, err := proc.FreePort()
	must(t, err)
	server := exec.CommandContext(t.Context(), program, "-m", models.F16, "--host", "127.0.0.1", "--port", strconv.Itoa(port), "-c", "2048")
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	target := openai.Target{URL: fmt.Sprint("http://127.0.0.1:", port)}
	for deadline := time.Now().Add(time.Minute); target.Get(t.Context(), "/health", nil) != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("llama-server did not become ready")
		}
	}

	t.Run("forced tokens give the likelihoods that transformers computes", func(t *testing.T) {
		// Each token of the two symbols is part of a character.
		e := newExam(t, events.Accuracy{Task: "choice"}, `{"ctx":"It is 5","choices":[" ℃ 🦒"," degrees"],"gold":1}`, 0, nil)
		e.Target = target
		must(t, Run(t.Context(), e.Config))
		got := e.answers[0].Tries[0].LogProbs
		// The reference is the same weights in float32.
		if len(got) != 2 || math.Abs(got[0]+36.858) > 0.1 || math.Abs(got[1]+5.895) > 0.1 {
			t.Errorf("got %s", encoded(e.answers))
		}
	})
	t.Run("a very small model can do recall with three keys", func(t *testing.T) {
		e := newExam(t, events.Accuracy{Task: "recall", Keys: new(3), Seed: 1, Concurrency: 4}, "", 24, nil)
		e.Target = target
		must(t, Run(t.Context(), e.Config))
		if card := scorecard.Sheet(e.statuses(t)).Card(); card.Correct < 14 || card.Correct+card.Wrong != 24 {
			t.Errorf("got %s, where guessing gets 8 right", encoded(card))
		}
	})
}

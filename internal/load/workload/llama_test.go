//go:build e2e

package workload_test

import (
	"context"
	"math"
	"testing"

	"gainsay/internal/dev/llamatest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/load/openai"
	"gainsay/internal/load/workload"
)

// counts returns llama-server's own counts of a prompt's tokens and of those that it had cached.
func counts(ctx context.Context, target openai.Target, path string, r workload.Request) (tokens, cached int, err error) {
	var reply struct {
		Usage struct {
			Prompt int `json:"prompt_tokens"`
		}
		Timings struct {
			Cached int `json:"cache_n"`
		}
	}
	body := map[string]any{"prompt": r.Text(), "max_tokens": 1}
	if path == openai.ChatPath {
		body = map[string]any{"messages": r.Messages, "max_tokens": 1}
	}
	err = target.Post(ctx, path, body, &reply)
	return reply.Usage.Prompt, reply.Timings.Cached, err
}

func TestRealOnLlamaServer(t *testing.T) {
	target := llamatest.Start(t, llamatest.Q8, "-c", "8192")
	counter := func(path string) workload.Counter {
		return func(ctx context.Context, r workload.Request) (int, error) {
			tokens, _, err := counts(ctx, target, path, r)
			return tokens, err
		}
	}
	send := func(t *testing.T, path string, r workload.Request) (tokens, cached int) {
		tokens, cached, err := counts(t.Context(), target, path, r)
		if err != nil {
			t.Fatal(err)
		}
		if math.Abs(float64(tokens)/float64(r.InputTokens)-1) > 0.02 {
			t.Errorf("the server counts %d tokens in a prompt meant to have %d", tokens, r.InputTokens)
		}
		return tokens, cached
	}

	t.Run("prompts are within 2 % of their length", func(t *testing.T) {
		for _, path := range []string{openai.ChatPath, openai.CompletionsPath} {
			for _, want := range []int{64, 256, 1024} {
				tokens, cached := send(t, path, first(open(t, synthetic(want), "", counter(path)).Job(int64(want+len(path)), 0)))
				t.Logf("%s: %d tokens for %d, %d cached", path, tokens, want, cached)
			}
		}
	})

	t.Run("a scaled trace reuses prefixes within a replay and not between two", func(t *testing.T) {
		w := fromFile("agentx")
		w.Scale = 0.005
		source := open(t, w, testenv.SharedData(t, "serving/weka-trace-0291.json"), counter(openai.ChatPath))
		var total, reused int
		for _, r := range requests(source.Job(1, 0)) {
			tokens, cached := send(t, openai.ChatPath, r)
			total, reused = total+tokens, reused+cached
		}
		next := first(source.Job(1, 1))
		_, carried := send(t, openai.ChatPath, next)
		t.Logf("%d of %d prompt tokens were cached, and %d of the next replay's first %d", reused, total, carried, next.InputTokens)
		switch template := next.InputTokens - words(next.Text()); {
		case reused < total*8/10:
			t.Errorf("%d of %d tokens were reused, want at least 80 %%", reused, total)
		case carried > template:
			t.Errorf("%d tokens carried over, want no more than the template's %d", carried, template)
		}
	})
}

package ask

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"

	"github.com/cockroachdb/errors"

	"gainsay/internal/accuracy/task"
	"gainsay/internal/load/openai"
)

// byForcing scores on llama-server, which gives log-probabilities only for
// tokens that it generates. A bias makes it generate each token of a
// continuation in turn, and it reports the probability from before the bias.
func (a *asker) byForcing(ctx context.Context, q task.Question) ([]float64, error) {
	contextTokens, err := a.tokenize(ctx, q.Prompt)
	if err != nil {
		return nil, err
	}
	slot, release, err := a.takeSlot(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	scores := make([]float64, len(q.Continuations))
	for i, continuation := range q.Continuations {
		tokens, err := a.tokenize(ctx, q.Prompt+continuation)
		if err != nil {
			return nil, err
		}
		start, err := continuationStart(contextTokens, tokens)
		if err != nil {
			return nil, err
		}
		for at := start; at < len(tokens); at++ {
			p, err := a.logProb(ctx, slot, tokens[:at], tokens[at])
			if err != nil {
				return nil, err
			}
			scores[i] += p
		}
	}
	return scores, nil
}

func (a *asker) tokenize(ctx context.Context, text string) ([]int, error) {
	req := struct {
		Model      string `json:"model,omitempty"`
		Content    string `json:"content"`
		AddSpecial bool   `json:"add_special"`
	}{a.Target.Model, text, true}
	var reply struct {
		Tokens []int `json:"tokens"`
	}
	err := a.Target.Post(ctx, "/tokenize", req, &reply)
	return reply.Tokens, errors.Wrap(err, "tokenizing")
}

type scoredToken struct {
	ID      *int          `json:"id"`
	LogProb *float64      `json:"logprob"`
	Top     []scoredToken `json:"top_logprobs"`
}

func (t scoredToken) is(id int) bool { return t.ID != nil && *t.ID == id && t.LogProb != nil }

// logProb returns the log-probability of one token after the ones before it.
func (a *asker) logProb(ctx context.Context, slot *int, before []int, token int) (float64, error) {
	got, err := a.force(ctx, slot, before, token, 1)
	switch {
	case got.is(token):
		return *got.LogProb, nil
	case err != nil && openai.Status(err) != http.StatusInternalServerError:
		return 0, err
	}
	return a.lookUp(ctx, slot, before, token)
}

// lookUp scores a token that is only part of a character. When llama-server generates one it reports no probability, or
// fails with status 500. So lookUp forces a letter instead, and searches ever longer lists of the top alternatives for the
// token.
func (a *asker) lookUp(ctx context.Context, slot *int, before []int, token int) (float64, error) {
	letter, err := a.tokenize(ctx, "a")
	if err != nil {
		return 0, err
	}
	const shortestList, growth, longestList = 128, 16, 1 << 19
	for top := shortestList; top <= longestList && len(letter) > 0; top *= growth {
		got, err := a.force(ctx, slot, before, letter[len(letter)-1], top)
		if err != nil {
			return 0, err
		}
		for _, alternative := range got.Top {
			if alternative.is(token) {
				return *alternative.LogProb, nil
			}
		}
		if len(got.Top) < top {
			break
		}
	}
	return 0, errors.Newf("the server did not score the forced token %d", token)
}

// force generates one given token. The result is zero when the reply scores none.
func (a *asker) force(ctx context.Context, slot *int, before []int, token, top int) (scoredToken, error) {
	const overwhelmingBias = 1000
	resp, err := a.post(ctx, openai.CompletionsPath, request{
		Prompt: before, MaxTokens: 1, LogProbs: top, LogitBias: [][2]int{{token, overwhelmingBias}}, Slot: slot,
	})
	if err != nil {
		return scoredToken{}, err
	}
	var scored struct {
		Content []scoredToken `json:"content"`
	}
	if json.Unmarshal(resp.Choices[0].LogProbs, &scored) != nil || len(scored.Content) == 0 {
		return scoredToken{}, nil
	}
	return scored.Content[0], nil
}

// slots is a pool of llama-server's slots. A question uses the same one for all its requests, so that their common prefix
// stays cached.
type slots struct {
	count sync.Once
	// free is nil when the server does not tell how many slots it has.
	free chan int
}

// takeSlot returns a nil slot where the server has to choose.
func (a *asker) takeSlot(ctx context.Context) (slot *int, release func(), err error) {
	a.slots.count.Do(func() {
		var props struct {
			Slots int `json:"total_slots"`
		}
		if a.Target.Get(ctx, "/props", &props) != nil || props.Slots < 1 {
			return
		}
		a.slots.free = make(chan int, min(props.Slots, max(a.Spec.Concurrency, 1)))
		for id := range cap(a.slots.free) {
			a.slots.free <- id
		}
	})
	if a.slots.free == nil {
		return nil, func() {}, nil
	}
	select {
	case id := <-a.slots.free:
		return &id, func() { a.slots.free <- id }, nil
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
}

package ask

import (
	"context"
	"encoding/json"

	"github.com/cockroachdb/errors"

	"gainsay/internal/accuracy/task"
	"gainsay/internal/load/openai"
)

// method returns the log-likelihood of each of a question's continuations.
type method func(context.Context, task.Question) ([]float64, error)

// likelihoods tries each scoring method until one works, and uses that one for all later questions.
func (a *asker) likelihoods(ctx context.Context, q task.Question) ([]float64, error) {
	if known := a.method.Load(); known != nil {
		return (*known)(ctx, q)
	}
	var errs [2]error
	for i, score := range []method{a.byEcho, a.byForcing} {
		var scores []float64
		if scores, errs[i] = score(ctx, q); errs[i] == nil {
			a.method.Store(&score)
			return scores, nil
		}
	}
	return nil, errors.Wrapf(errs[1], "the server cannot score choices. By echo: %v. By forced tokens", errs[0])
}

// byEcho reads the log-probabilities of the prompt's own tokens, as vLLM and
// SGLang give them. The context is sent alone as well, to learn where it ends:
// servers disagree on what text_offset counts.
func (a *asker) byEcho(ctx context.Context, q task.Question) ([]float64, error) {
	contextTokens, _, err := a.echo(ctx, q.Prompt)
	if err != nil {
		return nil, err
	}
	scores := make([]float64, len(q.Continuations))
	for i, continuation := range q.Continuations {
		tokens, logProbs, err := a.echo(ctx, q.Prompt+continuation)
		if err != nil {
			return nil, err
		}
		start, err := continuationStart(contextTokens, tokens)
		if err != nil {
			return nil, err
		}
		for _, p := range logProbs[start:] {
			if p == nil {
				return nil, errors.Newf("a token of choice %d has no log-probability", i)
			}
			scores[i] += *p
		}
	}
	return scores, nil
}

// echo returns the prompt's tokens and their log-probabilities, without the generated token.
func (a *asker) echo(ctx context.Context, prompt string) ([]string, []*float64, error) {
	resp, err := a.post(ctx, openai.CompletionsPath, request{Prompt: prompt, MaxTokens: 1, Echo: true, LogProbs: 1})
	if err != nil {
		return nil, nil, err
	}
	var echoed struct {
		Tokens   []string   `json:"tokens"`
		LogProbs []*float64 `json:"token_logprobs"`
	}
	unreadable := json.Unmarshal(resp.Choices[0].LogProbs, &echoed)
	n := len(echoed.Tokens) - 1
	if generated := resp.Usage.CompletionTokens; generated != nil {
		n = len(echoed.Tokens) - max(*generated, 0)
	}
	// Some servers count a start token that they do not echo.
	short := resp.Usage.PromptTokens != nil && n < *resp.Usage.PromptTokens-1
	if unreadable != nil || n < 1 || short || len(echoed.LogProbs) != len(echoed.Tokens) {
		return nil, nil, errors.New("the reply lacks the log-probabilities of the prompt's tokens")
	}
	return echoed.Tokens[:n], echoed.LogProbs[:n], nil
}

// continuationStart returns the number of tokens that the whole text shares
// with its context. A token that merges across the join belongs to the continuation.
func continuationStart[Token comparable](context, whole []Token) (int, error) {
	n := 0
	for n < len(context) && n < len(whole) && context[n] == whole[n] {
		n++
	}
	if n == 0 || n == len(whole) {
		return 0, errors.New("the server's tokens do not divide into a context and a continuation")
	}
	return n, nil
}

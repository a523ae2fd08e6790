package workload

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/cockroachdb/errors"
)

// ruler converts between words and one server's tokens.
type ruler struct {
	// perWord is 1 for nearly every real tokenizer.
	perWord float64
	// overhead is what the chat template and special tokens add to a prompt.
	overhead float64
}

// words is how many words make a whole prompt of this many tokens.
func (r ruler) words(tokens int) int {
	return max(int(math.Round((float64(tokens)-r.overhead)/r.perWord)), minWords)
}

// tokens is the length of a whole prompt of this many words.
func (r ruler) tokens(words int) int { return int(math.Round(r.overhead + r.perWord*float64(words))) }

// span is how many words make a stretch of this many tokens inside a prompt.
func (r ruler) span(tokens int) int { return int(math.Round(float64(tokens) / r.perWord)) }

// The lengths of the probes, in words.
const (
	shortProbe = 12
	longProbe  = 44
	// fullProbe goes twice through the vocabulary after the short probe's words.
	fullProbe = shortProbe + 2*256
)

// calibrate fits tokens = overhead + perWord × words to the server's counts.
// Two short probes settle it when a word is a token. Any other slope is taken
// from a long probe, since an error in it grows with the prompt.
func calibrate(ctx context.Context, count Counter) (ruler, []string, error) {
	guess := ruler{perWord: 1}
	if count == nil {
		return guess, nil, nil
	}
	const guessed = ", so prompt lengths assume one token a word and no template"
	short, err := probe(ctx, count, shortProbe)
	if err != nil {
		return guess, nil, err
	}
	if short <= 0 {
		return guess, []string{"the server reports no prompt token counts" + guessed}, nil
	}
	words := longProbe
	long, err := probe(ctx, count, words)
	if err != nil {
		return guess, nil, err
	}
	if long > short && long-short != words-shortProbe {
		// A context too small for the full probe leaves the rougher slope.
		if full, err := probe(ctx, count, fullProbe); err == nil && full > long {
			words, long = fullProbe, full
		} else if ctx.Err() != nil {
			return guess, nil, context.Cause(ctx)
		}
	}
	perWord := float64(long-short) / float64(words-shortProbe)
	overhead := float64(short) - perWord*shortProbe
	// A word is at most its bytes, and no vocabulary packs four of these into one token.
	if perWord < 0.25 || perWord > wordBytes+1 || overhead < -wordBytes || overhead > 1<<16 {
		return guess, []string{fmt.Sprintf("the server counted %d tokens in %d words and %d in %d%s", short, shortProbe, long, words, guessed)}, nil
	}
	return ruler{perWord, overhead}, nil, nil
}

// probe has the server count a prompt of so many words. The words are fixed, so
// every launch gives the same count. Their order is not, so that no probe is
// sent twice, and the first is outside the vocabulary, so that none warms a
// cache for a job.
func probe(ctx context.Context, count Counter, words int) (int, error) {
	order := make([]byte, words-1)
	for i := range order {
		order[i] = byte(i * 97)
	}
	rand.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	t := newText(words)
	t.b.WriteString(" word")
	for _, w := range order {
		t.spell(uint64(w), 1)
	}
	n, err := count(ctx, Request{Messages: t.messages(), OutputTokens: 1})
	return n, errors.Wrap(err, "measuring the length of a prompt")
}

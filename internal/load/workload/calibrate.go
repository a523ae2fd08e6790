package workload

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/cockroachdb/errors"
)

// tokenModel converts between words and one server's tokens.
type tokenModel struct {
	// perWord is 1 for nearly every real tokenizer.
	perWord float64
	// overhead is what the chat template and special tokens add to a prompt.
	overhead float64
}

// words is how many words make a whole prompt of this many tokens.
func (r tokenModel) words(tokens int) int {
	return max(int(math.Round((float64(tokens)-r.overhead)/r.perWord)), minWords)
}

// tokens is the length of a whole prompt of this many words.
func (r tokenModel) tokens(words int) int {
	return int(math.Round(r.overhead + r.perWord*float64(words)))
}

// span is how many words make a stretch of this many tokens inside a prompt.
func (r tokenModel) span(tokens int) int { return int(math.Round(float64(tokens) / r.perWord)) }

// A calibration prompt starts with a word from outside the vocabulary, so that it shares no cached prefix with any job.
const (
	probeOpening = "word"
	commonWords  = " time more like just over only most make back good know"
	// rareWords are those of the vocabulary that a tokenizer is likeliest to split.
	rareWords = " able band bell bird boat camp cast cold east feed felt fish gate grow iron jump" +
		" king lift loop nine pool rain rank rich ring rise rock seed ship skin town wave"
)

// calibrate fits tokens = overhead + perWord × words to the server's counts. Two
// short probes settle it when a word is a token. Otherwise it takes two long
// ones, which go once and twice through the vocabulary and so give its true mean.
func calibrate(ctx context.Context, count Counter) (tokenModel, []string, error) {
	guess := tokenModel{perWord: 1}
	if count == nil {
		return guess, nil, nil
	}
	r, err := fit(ctx, count, commonWords, commonWords+rareWords)
	if err == nil && r.plausible() && r.perWord != 1 {
		// If the long prompts do not fit in the context, the rougher fit is kept.
		if exact, longErr := fit(ctx, count, vocabulary, vocabulary+vocabulary); longErr == nil && exact.plausible() {
			r = exact
		}
		err = context.Cause(ctx)
	}
	if err != nil {
		return guess, nil, errors.Wrap(err, "measuring the length of a prompt")
	}
	if !r.plausible() {
		return guess, []string{"the server gives no usable count of prompt tokens, so lengths assume one token a word and no template"}, nil
	}
	return r, nil, nil
}

// plausible rejects a fit in which a word has more tokens than bytes, or a token has more than four words.
func (r tokenModel) plausible() bool {
	return r.perWord >= 0.25 && r.perWord <= wordBytes+1 && r.overhead >= -16 && r.overhead <= 1<<16
}

// fit fits a line to the server's counts for two prompts. It returns the zero model if the server gives no count.
func fit(ctx context.Context, count Counter, short, long string) (tokenModel, error) {
	var words, tokens [2]float64
	for i, text := range []string{short, long} {
		// The words are fixed, so every launch gives the same count. Their order is not, so no probe is sent twice.
		list := strings.Fields(text)
		rand.Shuffle(len(list), func(a, b int) { list[a], list[b] = list[b], list[a] })
		n, err := count(ctx, Request{Messages: []Message{{"user", probeOpening + " " + strings.Join(list, " ")}}, OutputTokens: 1})
		if err != nil || n <= 0 {
			return tokenModel{}, err
		}
		words[i], tokens[i] = float64(len(list)+1), float64(n)
	}
	perWord := (tokens[1] - tokens[0]) / (words[1] - words[0])
	return tokenModel{perWord, tokens[0] - perWord*words[0]}, nil
}

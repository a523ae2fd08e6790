package workload

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"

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

// A probe is a word from outside the vocabulary, so that it warms no cache for a job, and then some of these.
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
func calibrate(ctx context.Context, count Counter) (ruler, []string, error) {
	guess := ruler{perWord: 1}
	if count == nil {
		return guess, nil, nil
	}
	r, err := fit(ctx, count, commonWords, commonWords+rareWords)
	if err == nil && r.plausible() && r.perWord != 1 {
		// A context too small for the long probes leaves the rougher fit.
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

// plausible holds that a word is at most its bytes, and that no token holds more than four words.
func (r ruler) plausible() bool {
	return r.perWord >= 0.25 && r.perWord <= wordBytes+1 && r.overhead >= -16 && r.overhead <= 1<<16
}

// fit draws a line through two probes. It gives the zero ruler where the server has no count.
func fit(ctx context.Context, count Counter, short, long string) (ruler, error) {
	var words, tokens [2]float64
	for i, text := range []string{short, long} {
		// The words are fixed, so every launch gives the same count. Their order is not, so no probe is sent twice.
		list := strings.Fields(text)
		rand.Shuffle(len(list), func(a, b int) { list[a], list[b] = list[b], list[a] })
		n, err := count(ctx, Request{Messages: []Message{{"user", probeOpening + " " + strings.Join(list, " ")}}, OutputTokens: 1})
		if err != nil || n <= 0 {
			return ruler{}, err
		}
		words[i], tokens[i] = float64(len(list)+1), float64(n)
	}
	perWord := (tokens[1] - tokens[0]) / (words[1] - words[0])
	return ruler{perWord, tokens[0] - perWord*words[0]}, nil
}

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
	// rough says that perWord comes from a few words only.
	rough bool
	// skipsWords says that the server did not read even the probes in full.
	skipsWords bool
}

// wordIsToken is the model of a server that has given no better one.
var wordIsToken = tokenModel{perWord: 1}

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

// leastPerWord is the fewest tokens that any tokenizer makes of a random word, on average. A server that counts fewer has
// not read every word.
const leastPerWord = 0.7

// calibrate fits tokens = overhead + perWord × words to the server's counts. Two
// short probes settle it when a word is a token. Otherwise it takes two long
// ones, which go once and twice through the vocabulary and so give its true mean.
// The model is the zero one if the server's counts say nothing about a prompt.
func calibrate(ctx context.Context, count Counter) (tokenModel, error) {
	r, err := fit(ctx, count, commonWords, commonWords+rareWords)
	if err == nil && r != (tokenModel{}) && r.perWord != 1 {
		// If the long prompts are refused or cut, the rougher fit is kept.
		words := len(commonWords+rareWords)/wordBytes + 1
		exact, longErr := fit(ctx, count, vocabulary, vocabulary+vocabulary)
		if longErr == nil && exact.plausible() && math.Abs(float64(exact.tokens(words)-r.tokens(words))) <= float64(words)/2 {
			r = exact
		} else {
			r.rough = true
		}
		err = context.Cause(ctx)
	}
	switch {
	case err != nil:
		return tokenModel{}, errors.Wrap(err, "measuring the length of a prompt")
	case !r.plausible():
		return tokenModel{}, nil
	case r.perWord < leastPerWord:
		return tokenModel{perWord: 1, skipsWords: true}, nil
	}
	return r, nil
}

// plausible rejects a fit in which a word has more tokens than bytes, or in which more words make no more tokens.
func (r tokenModel) plausible() bool {
	return r.perWord > 0 && r.perWord <= wordBytes+1 && r.overhead >= -16 && r.overhead <= 1<<16
}

// fit fits a line to the server's counts for two prompts. It returns the zero model if the server gives no count.
func fit(ctx context.Context, count Counter, short, long string) (tokenModel, error) {
	var words, tokens [2]float64
	for i, text := range []string{short, long} {
		n, err := count(ctx, probe(shuffled(text)))
		if err != nil || n <= 0 {
			return tokenModel{}, err
		}
		words[i], tokens[i] = float64(len(text)/wordBytes+1), float64(n)
	}
	perWord := (tokens[1] - tokens[0]) / (words[1] - words[0])
	return tokenModel{perWord: perWord, overhead: tokens[0] - perWord*words[0]}, nil
}

// shuffled opens a probe with the words in a new order. So every launch gives the same count, and finds nothing cached.
func shuffled(words string) string {
	list := strings.Fields(words)
	rand.Shuffle(len(list), func(a, b int) { list[a], list[b] = list[b], list[a] })
	return probeOpening + " " + strings.Join(list, " ")
}

func probe(text string) Request { return Request{Messages: []Message{{"user", text}}, OutputTokens: 1} }

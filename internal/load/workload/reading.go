package workload

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode/utf8"

	"gainsay/events"
)

const (
	// sampleBytes is the size of an excerpt of the user's text that fits any context.
	sampleBytes = 256
	// A whole prompt may be counted short by countShare and countSlack tokens, since probes measure a tokenizer only nearly.
	countShare = 0.02
	countSlack = 4
)

// reading is what probes have shown of how a server reads prompts. Some servers cut a prompt that does not fit and answer
// all the same, so that only their count of its tokens gives them away.
type reading struct {
	tokenModel
	// userText says that prompts are the user's own, whose tokens the model cannot foretell.
	userText     bool
	uncachedOnly bool
	sampleTokens int
	// cutTo is the count of a probe that the server cut, or 0. perByte then estimates the tokens of the user's text.
	cutTo   int
	perByte float64
}

// Calibration returns how the server counts prompts, or nil if its counts say nothing about them.
func (r *reading) Calibration() *events.Calibration {
	if r.perWord == 0 {
		return nil
	}
	return &events.Calibration{TemplateTokens: r.overhead, TokensPerWord: r.perWord, SampleTokens: r.sampleTokens, UncachedOnly: r.uncachedOnly}
}

// LeastTokens returns the lowest count of a server that read the whole of a request's prompt, or 0 if that is not known.
func (r *reading) LeastTokens(request Request) int {
	if r.perWord == 0 {
		return 0
	}
	var least, likely int
	if r.userText {
		text := shownText(request.Messages)
		// Every word takes a token, except on a server that goes by bytes.
		least = int(0.9 * min(r.perWord, 1) * float64(min(countWords(text), len(text)/wordBytes)))
		likely = int(r.overhead + r.perByte*float64(len(text)))
	} else {
		least = r.leastOfWords((request.Bytes() + 1) / wordBytes)
		likely = least
	}
	switch {
	case r.cutTo > 0 && likely > r.cutTo:
		return max(least, r.cutTo+1)
	case r.uncachedOnly:
		return 0
	}
	return least
}

// leastOfWords is LeastTokens for a prompt of synthetic words.
func (r tokenModel) leastOfWords(words int) int {
	tokens := float64(r.tokens(words))
	switch {
	case r.rough:
		tokens = float64(words) * min(r.perWord, 1)
	case r.perWord != 1:
		// Words differ in their tokens, and a prompt may happen to draw short ones.
		tokens -= 3 * math.Sqrt(float64(words))
	}
	return max(int(tokens*(1-countShare))-countSlack, 0)
}

func countWords(text string) (n int) {
	for range strings.FieldsSeq(text) {
		n++
	}
	return n
}

// shownText is the text that any chat template passes on. Some drop the thinking of earlier turns.
func shownText(messages []Message) string {
	texts := make([]string, len(messages))
	for i, m := range messages {
		if end := strings.LastIndex(m.Content, "</think>"); end >= 0 && m.Role == "assistant" {
			m.Content = m.Content[end+len("</think>"):]
		}
		texts[i] = strings.TrimSpace(m.Content)
	}
	return strings.Join(texts, "\n")
}

// prober counts prompts that a server may honestly refuse as too long. Their count is then 0.
type prober func(Request) int

func lenient(ctx context.Context, count Counter) prober {
	return func(r Request) int {
		n, _ := count(ctx, r)
		return max(n, 0)
	}
}

// probeCache finds out whether the server's count leaves out a cached prefix of up to that many words.
func (r *reading) probeCache(count prober, words int) {
	const more = " time more"
	if words = min(words, len(vocabulary)/wordBytes); words > 0 && !r.skipsWords {
		text := shuffled(vocabulary[:max(words, len(commonWords)/wordBytes)*wordBytes])
		first := count(probe(text))
		r.uncachedOnly = first > 0 && count(probe(text+more)) < first
	}
}

// probeLength finds out whether the server reads the whole of a new prompt of that many synthetic words.
func (r *reading) probeLength(count prober, words int) {
	if n := count(newPrompt(words)); n < r.leastOfWords(words) {
		r.cutTo = n
	}
}

func newPrompt(words int) Request {
	text := newText(words)
	text.random(rand.Uint64(), words-1)
	return probe(probeOpening + " " + text.String())
}

// Probe finds out how a server counts prompts, and what it reads of one with that many tokens. Each result is nil if
// the server does not say, and the second also if tokens is 0.
func Probe(ctx context.Context, count Counter, tokens int) (*events.Calibration, *events.Probe) {
	// mostTokens keeps an absurd figure in a result from filling the memory.
	const mostTokens = 1 << 21
	model, _ := calibrate(ctx, count) // An outside client's server need not take these requests.
	r := reading{tokenModel: model}
	if r.perWord == 0 || tokens <= 0 {
		return r.Calibration(), nil
	}
	words := r.words(min(tokens, mostTokens))
	n := lenient(ctx, count)(newPrompt(words))
	if n == 0 {
		return r.Calibration(), nil
	}
	return r.Calibration(), &events.Probe{LeastTokens: r.leastOfWords(words), Tokens: n}
}

// probeText finds out whether the server reads the whole of one of the user's prompts. If it does, then whatever its
// tokenizer, it counts as many tokens in the prompt as in the two halves together.
func (r *reading) probeText(count prober, messages []Message) {
	opening := r.tokens(len(commonWords)/wordBytes + 1)
	tokensOf := func(text string) int { return max(count(probe(shuffled(commonWords)+" "+text))-opening, 0) }
	text := shownText(messages)
	sample := text[:boundary(text, sampleBytes)]
	if r.sampleTokens = tokensOf(sample); len(sample) == len(text) {
		return
	}
	whole := Request{Messages: slices.Clone(messages), OutputTokens: 1}
	whole.Messages[0].Content = shuffled(commonWords) + " " + messages[0].Content
	n := count(whole)
	if n == 0 {
		return
	}
	middle := boundary(text, len(text)/2)
	halves := tokensOf(text[:middle]) + tokensOf(text[middle:])
	slack := 2*countSlack + len(messages)
	if len(messages) > 1 {
		slack += int(r.overhead) // A template may have a system prompt that gives way to the user's.
	}
	if float64(n-opening+slack) < float64(halves)*(1-countShare) {
		// The halves may have been cut too.
		r.cutTo, r.perByte = n, max(float64(halves)/float64(len(text)), float64(r.sampleTokens)/float64(max(len(sample), 1)))
	}
}

// boundary returns the last index, up to at, where text can be cut between characters.
func boundary(text string, at int) int {
	if at >= len(text) {
		return len(text)
	}
	for at > 0 && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

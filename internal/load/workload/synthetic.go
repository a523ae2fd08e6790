package workload

import (
	"math"
	"math/bits"

	"gainsay/events"
	"gainsay/internal/base/badinput"
)

// maxTokens bounds any one length, so that a typing slip cannot ask for gigabytes.
const maxTokens = 1 << 24

type synthetic struct {
	events.Workload
	tokenModel tokenModel
}

func checkSynthetic(w events.Workload) error {
	if err := checkRange("input_tokens", w.InputTokens); err != nil {
		return err
	}
	if w.SharedPrefixTokens < 0 || w.SharedPrefixTokens >= w.InputTokens.Min {
		return badinput.Errorf("Make the prefix shorter than input_tokens, which includes it.",
			"a shared prefix of %d tokens does not fit in a prompt of %d", w.SharedPrefixTokens, w.InputTokens.Min)
	}
	return checkOutput(w)
}

func checkOutput(w events.Workload) error {
	if w.OutputTokens == nil {
		return nil
	}
	return checkRange("output_tokens", *w.OutputTokens)
}

func checkRange(key string, r events.Range) error {
	if r.Min < 1 || r.Max < r.Min || r.Max > maxTokens {
		return badinput.Errorf("Give a length of at least 1, or a range with the smaller end first.",
			"%s must lie between 1 and %d, not from %d to %d", key, maxTokens, r.Min, r.Max)
	}
	return nil
}

// Warm-up takes the negative indexes of the same sequence, so it cannot collide with the measurement.
func (s synthetic) Warmup(seed int64, index int) Job { return s.Job(seed, -1-index) }

func (s synthetic) Job(seed int64, index int) Job {
	return single(func() Request {
		tokens := spread(s.InputTokens, index, goldenStep)
		shared := s.tokenModel.span(s.SharedPrefixTokens)
		total := max(s.tokenModel.words(tokens), shared+minWords)
		salt := mix(uint64(seed), 0)

		text := newText(total)
		text.random(mix(salt, 1), shared)
		text.serial(salt, index, min(total-shared, 8))
		text.random(mix(mix(salt, 2), uint64(index)), total-text.words())
		return Request{Messages: text.messages(), InputTokens: tokens, OutputTokens: outputTokens(s.Workload, index)}
	})
}

func outputTokens(w events.Workload, index int) int {
	if w.OutputTokens == nil {
		return 0
	}
	return spread(*w.OutputTokens, index, sqrt2Step)
}

// The fractional parts of the golden ratio and of √2, in units of 2^-64. They
// are rationally independent, so input and output lengths do not correlate.
const (
	goldenStep = 0x9e3779b97f4a7c15
	sqrt2Step  = 0x6a09e667f3bcc909
)

// spread picks from a range by a low-discrepancy sequence: any run of indexes
// covers it evenly, so a short load does nearly the mean amount of work.
func spread(r events.Range, index int, step uint64) int {
	offset, _ := bits.Mul64(uint64(index)*step+math.MaxInt64, uint64(r.Max-r.Min+1))
	return r.Min + int(offset)
}

package lmeval

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
	"gainsay/internal/exchange"
)

// sample is a line of a samples file. There is one for each document and filter.
type sample struct {
	DocID      *int                `json:"doc_id"`
	Doc        json.RawMessage     `json:"doc"`
	Responses  [][]json.RawMessage `json:"resps"`
	Filter     string              `json:"filter"`
	Metrics    []string            `json:"metrics"`
	DocHash    *string             `json:"doc_hash"`
	PromptHash *string             `json:"prompt_hash"`
}

// plainMetrics are looked for in old files, which do not list their metrics.
var plainMetrics = []string{"acc", "acc_norm", "exact_match"}

// readSamples returns an answer for each document, in order. An answer's status is left empty when it depends on the
// measure that is chosen later. A measure that is ever anything but 0 or 1 is set in fractional, since it is not a
// pass or a fail.
func readSamples(file *exchange.Source, fractional map[string]bool) ([]events.GradedAnswer, error) {
	const hint = "use the file as lm-eval wrote it; remove a last line that was cut short"
	text, err := file.Rows()
	if err != nil {
		return nil, err
	}
	docs, lines := map[int]*events.GradedAnswer{}, map[int]int{}
	for at, line := range input.Lines(text) {
		line = input.StandardJSON(line)
		var s sample
		var fields map[string]json.RawMessage
		if err := cmp.Or(json.Unmarshal(line, &s), json.Unmarshal(line, &fields)); err != nil {
			return nil, badinput.Errorf(hint, "%s:%d: %v", file.Path, at, err)
		}
		if s.DocID == nil || len(s.Responses) == 0 || len(s.Responses[0]) == 0 {
			return nil, badinput.Errorf(hint, "%s:%d: a sample needs a doc_id and resps", file.Path, at)
		}
		id := *s.DocID
		if docs[id] == nil {
			docs[id] = s.answer()
		}
		// Old files name no filter either, and repeat the documents for each.
		lines[id]++
		if s.Filter == "" {
			s.Filter = "none"
			if lines[id] > 1 {
				s.Filter = "filter-" + strconv.Itoa(lines[id])
			}
		}
		if s.Metrics == nil {
			s.Metrics = slices.DeleteFunc(slices.Clone(plainMetrics), func(m string) bool { return fields[m] == nil })
		}
		for _, metric := range s.Metrics {
			name := measureName(metric, s.Filter)
			if _, twice := docs[id].Marks[name]; twice {
				return nil, badinput.Errorf("the file may join several runs", "%s:%d: document %d is scored twice on %s", file.Path, at, id, name)
			}
			passed, binary := passOrFail(fields[metric])
			docs[id].Marks[name], fractional[name] = passed, fractional[name] || !binary
		}
	}
	var answers []events.GradedAnswer
	for _, id := range slices.Sorted(maps.Keys(docs)) {
		answers = append(answers, *docs[id])
	}
	return answers, nil
}

func passOrFail(raw json.RawMessage) (passed, binary bool) {
	if text := string(raw); text == "true" || text == "false" {
		return text == "true", true
	}
	n := number[float64](raw)
	return n != nil && *n == 1, n != nil && (*n == 0 || *n == 1)
}

func (s sample) answer() *events.GradedAnswer {
	a := &events.GradedAnswer{ItemID: strconv.Itoa(*s.DocID), Marks: map[string]bool{}, ItemSHA256: s.DocHash, PromptSHA256: s.PromptHash}
	if a.ItemSHA256 == nil && s.Doc != nil {
		a.ItemSHA256 = new(fmt.Sprintf("%x", sha256.Sum256(s.Doc)))
	}
	if json.Unmarshal(s.Responses[0][0], &a.Text) == nil {
		if a.Text = cmp.Or(a.Text, new("")); strings.TrimSpace(*a.Text) == "" {
			a.Status = events.Empty
		}
		return a
	}
	a.Text = nil
	for _, choice := range s.Responses {
		// A log-likelihood comes first in a pair, as a string or in old files as a number.
		var pair []json.RawMessage
		score := math.NaN()
		if len(choice) > 0 && json.Unmarshal(choice[0], &pair) == nil && len(pair) > 0 {
			if parsed, err := strconv.ParseFloat(strings.Trim(string(pair[0]), `"`), 64); err == nil {
				score = parsed
			}
		}
		if math.IsNaN(score) || math.IsInf(score, 0) {
			a.Status = events.Errored
			a.Detail = "a choice has no finite log-likelihood"
			a.LogProbs = nil
			return a
		}
		a.LogProbs = append(a.LogProbs, score)
	}
	// A server that ignores echo gives every choice a log-likelihood of 0, which lm-eval scores as if it were an
	// answer.
	if len(a.LogProbs) > 1 && slices.Min(a.LogProbs) == 0 && slices.Max(a.LogProbs) == 0 {
		a.Status = events.Errored
		a.Detail = "every choice has log-likelihood 0, so the server did not score them"
	}
	return a
}

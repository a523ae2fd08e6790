package task

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/cockroachdb/errors"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
	"gainsay/internal/base/ptr"
)

const qaTokens = 512

func prepareQA(_ context.Context, r request) ([]byte, error) {
	if r.path == "" {
		return nil, badinput.Errorf("Set data to a JSON Lines or CSV file with prompt, answer and perhaps id.", "the task qa needs a data file")
	}
	if _, err := extractor(*r.spec); err != nil {
		return nil, err
	}
	all, err := r.readDistinct(r.path, parseQA, input.Columns{Required: []string{"prompt", "answer"}})
	if err != nil {
		return nil, err
	}
	answers, commonest := map[string]int{}, 0
	for _, it := range all {
		answer := fold(it.Answer)
		answers[answer]++
		commonest = max(commonest, answers[answer])
	}
	// Where few answers recur, such as yes and no, always giving the commonest scores well.
	r.spec.Chance = float64(commonest) / float64(len(all))
	r.spec.Items, r.spec.MaxTokens = len(all), cmp.Or(r.spec.MaxTokens, qaTokens)
	return all.encode()
}

func parseQA(row input.Row) (item, error) {
	prompt, err := nonBlank(row, "prompt")
	if err != nil {
		return item{}, err
	}
	answer, err := nonBlank(row, "answer")
	return item{Prompt: prompt, Answer: strings.TrimSpace(answer)}, err
}

// extractor returns nil when the whole reply is the answer.
func extractor(spec events.Accuracy) (*regexp.Regexp, error) {
	if ptr.Value(spec.Extract) == "" {
		return nil, nil
	}
	re, err := regexp.Compile(*spec.Extract)
	return re, badinput.Mark(errors.Wrap(err, "extract"),
		`Use Go's syntax, which has no look-around. Put the answer in a group, as in 'Answer: (\w+)'.`)
}

type qa struct {
	items
	extract *regexp.Regexp
}

func openQA(spec events.Accuracy, blob []byte) (Task, error) {
	extract, err := extractor(spec)
	if err != nil {
		return nil, err
	}
	all, err := decodeItems(spec, blob)
	return qa{all, extract}, err
}

func (t qa) Question(item int) Question { return Question{Form: Chat, Prompt: t.items[item].Prompt} }

func (t qa) Grade(_ context.Context, item int, tries []events.Reply) (events.Status, string, map[string]bool) {
	r, status, detail := lastTry(tries)
	if status != "" {
		return status, detail, nil
	}
	got := ptr.Value(r.Text)
	if t.extract != nil {
		match := t.extract.FindStringSubmatch(got)
		if match == nil {
			return outcome(r, false), "extract matches nothing in the reply", nil
		}
		// The first group that caught something, or without groups the whole match.
		got = cmp.Or(match[min(1, len(match)-1):]...)
	}
	return outcome(r, fold(got) == fold(t.items[item].Answer)), excerpt(strings.TrimSpace(got)), nil
}

// fold makes answers comparable: it trims them, ignores letter case, and joins the accents that macOS and PDFs store apart
// from their letters.
func fold(s string) string { return norm.NFC.String(cases.Fold().String(strings.TrimSpace(s))) }

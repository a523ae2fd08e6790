package task

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/ptr"
)

func prepareChoice(_ context.Context, r request) (_ []byte, err error) {
	if r.spec.Metric, err = oneOf("metric", r.spec.Metric, "acc", "acc_norm"); err != nil {
		return nil, err
	}
	if r.path == "" {
		return nil, badinput.Errorf("Set data to a file of ARC, such as ARC-Easy-Test.jsonl, or to JSON Lines with ctx, choices and gold.",
			"the task choice needs a data file")
	}
	all, err := r.readDistinct(r.path, parseChoice, choiceColumns)
	if err != nil {
		return nil, err
	}
	chance := 0.0
	for _, it := range all {
		chance += 1 / float64(len(it.Choices))
	}
	r.spec.Items, r.spec.Chance, r.spec.MaxTokens = len(all), chance/float64(len(all)), 1
	return all.encode()
}

type choice struct {
	items
	normalised bool
}

func openChoice(spec events.Accuracy, blob []byte) (Task, error) {
	all, err := decodeItems(spec, blob)
	for _, it := range all {
		if it.Gold < 0 || it.Gold >= len(it.Choices) {
			return nil, errors.Newf("the stored item %s has no choice %d", it.ID, it.Gold)
		}
	}
	return choice{all, ptr.Value(spec.Metric) == "acc_norm"}, err
}

// Question moves the context's trailing white space to each continuation,
// because tokenizers join a space to the word that follows it.
func (t choice) Question(item int) Question {
	it := t.items[item]
	q := Question{Form: Likelihood, Prompt: strings.TrimRightFunc(it.Prompt, unicode.IsSpace)}
	for _, c := range it.Choices {
		q.Continuations = append(q.Continuations, it.Prompt[len(q.Prompt):]+c)
	}
	return q
}

// Choices returns an item's choices as its file has them, and the index of the right one. It returns nil unless the task is
// choice.
func Choices(t Task, item int) (choices []string, gold int) {
	if c, ok := t.(choice); ok {
		return c.items[item].Choices, c.items[item].Gold
	}
	return nil, 0
}

func (t choice) Grade(_ context.Context, item int, tries []events.Reply) (events.Status, string, map[string]bool) {
	r, status, detail := lastTry(tries)
	if status != "" {
		return status, detail, nil
	}
	it := t.items[item]
	if problem := implausible(r.LogProbs, len(it.Choices)); problem != "" {
		return events.Errored, problem, nil
	}
	perCharacter := make([]float64, len(it.Choices))
	for i, c := range it.Choices {
		perCharacter[i] = r.LogProbs[i] / float64(max(utf8.RuneCountInString(strings.TrimPrefix(c, " ")), 1))
	}
	plain, normalised := best(r.LogProbs), best(perCharacter)
	picked := plain
	if t.normalised {
		picked = normalised
	}
	status = events.Wrong
	if picked == it.Gold {
		status = events.Correct
	}
	marks := map[string]bool{"acc": plain == it.Gold, "acc_norm": normalised == it.Gold}
	return status, excerpt(strings.TrimSpace(it.Choices[picked])), marks
}

// best returns the index of the highest score. The first wins a tie.
func best(scores []float64) int { return slices.Index(scores, slices.Max(scores)) }

// implausible says why the scores cannot be log-likelihoods of the choices, or
// returns "". Picking among such scores would give chance accuracy and no error.
func implausible(scores []float64, choices int) string {
	// rounding is how far from 0 single precision can put the score of a continuation with probability 1.
	const rounding = 1e-4
	if len(scores) != choices {
		return fmt.Sprintf("the reply scores %d choices of %d", len(scores), choices)
	}
	for _, s := range scores {
		if !(s <= rounding && s >= -1e300) {
			return fmt.Sprintf("%v is not a log-likelihood", s)
		}
	}
	if slices.Min(scores) > -rounding {
		return "every choice has log-likelihood 0, so the server did not score them"
	}
	return ""
}
